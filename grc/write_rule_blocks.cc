// SPDX-License-Identifier: GPL-3.0-or-later
// Usage: write_rule_blocks TEMPLATE FOLDER
//
// In the template, @rule@ and @RULE@ stand for the rule's name. A line that begins with "?word "
// is kept only if the word is that name or a trait of the rule; with "!word ", only if it is not.
#include <gnuradio/adapteq/kernel/adaptive_equalizer.h>

#include <algorithm>
#include <fstream>
#include <iostream>

using gr::adapteq::kernel::rule_traits;

static bool describes(const std::string& word, const rule_traits& rule)
{
    return word == rule.name || (word == "has_kernel" && rule.has_kernel) ||
           (word == "has_window" && rule.has_window) ||
           (word == "is_recursive" && rule.is_recursive);
}

static void replace_all(std::string& text, const std::string& mark, const std::string& value)
{
    for (size_t at; (at = text.find(mark)) != std::string::npos;)
        text.replace(at, mark.size(), value);
}

static void write_block(std::istream& pattern, const rule_traits& rule, std::ostream& block)
{
    std::string capitals = rule.name;
    std::transform(capitals.begin(), capitals.end(), capitals.begin(), ::toupper);
    for (std::string line; std::getline(pattern, line);) {
        bool is_kept = true;
        while (line[0] == '?' || line[0] == '!') {
            const size_t space = std::min(line.find(' '), line.size());
            is_kept &= describes(line.substr(1, space - 1), rule) == (line[0] == '?');
            line.erase(0, space + 1);
        }
        replace_all(line, "@rule@", rule.name);
        replace_all(line, "@RULE@", capitals);
        if (is_kept)
            block << line << '\n';
    }
}

int main(int count, char** arguments)
{
    if (count != 3)
        return 2;
    for (const rule_traits& rule : gr::adapteq::kernel::adaptive_rules()) {
        const std::string path = arguments[2] + ("/adapteq_" + rule.name + "_equalizer.block.yml");
        std::ifstream pattern(arguments[1]);
        std::ofstream block(path);
        write_block(pattern, rule, block);
        if (!pattern.eof() || !block.flush()) {
            std::cerr << "could not make " << path << " from " << arguments[1] << '\n';
            return 1;
        }
    }
}
