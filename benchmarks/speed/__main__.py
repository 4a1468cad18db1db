"""Time every block beside its peers, and print the ratios against their targets."""

import argparse
import os
import re
from dataclasses import replace
from pathlib import Path

from gnuradio import adapteq
from tqdm import tqdm

from . import native, report
from .matrix import all_rows
from .race import Result, Row, race
from .timing import FULL, TINY

PAGE = Path(__file__).parents[2] / "docs/results/speed.md"


def parse_arguments() -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(
        "scripts/benchmark",
        description=__doc__,
        epilog="example: scripts/benchmark 'smzep real' '11 taps' 'trained|tracking'",
    )
    add = parser.add_argument
    add("patterns", nargs="*", help="run the rows that match all these regular expressions")
    add("--targets", action="store_true", help="run only the rows that have a target")
    add("--list", action="store_true", help="name the rows and time nothing")
    add("--rounds", type=int, help=f"keep the best of so many (default: {FULL.rounds})")
    add("--tiny", action="store_true", help="only show that it runs; the figures mean little")
    add("--write", action="store_true", help="put the tables into docs/results/speed.md")
    arguments = parser.parse_args()
    if arguments.write and (arguments.patterns or arguments.targets or arguments.tiny):
        parser.error("--write needs the whole benchmark")
    if "VOLK_GENERIC" in os.environ:
        parser.error("VOLK_GENERIC is set, which slows GNU Radio's own blocks; unset it")
    return arguments


def measure(rows: list[Row], rounds: int) -> list[Result]:
    """Return the results in the order of the rows."""
    progress = tqdm(race(rows, rounds), total=len(rows), disable=None, leave=False)
    results = {result.row: result for result in progress}
    return [results[row] for row in rows]


def measure_avx2(rows: list[Row], rounds: int) -> list[Result]:
    """Time the rows that are to beat a peer again, if a better target hid AVX2."""
    if "AVX2" not in adapteq.simd_targets()[1:]:
        return []
    adapteq.use_simd_target("AVX2")
    rivals = [row for row in rows if row.target and not row.is_peer_ours]
    return measure([replace(r, target=min(r.target, report.AVX2_TARGET)) for r in rivals], rounds)


def main() -> None:
    """Run the benchmark."""
    arguments = parse_arguments()
    effort = TINY if arguments.tiny else FULL
    names = {row: f"{row.section}: {row.label}" for row in all_rows(effort)}
    rows = [
        row
        for row, name in names.items()
        if all(re.search(pattern, name) for pattern in arguments.patterns)
        and (row.target or not arguments.targets)
    ]
    if not rows:
        raise SystemExit("no row matches; --list names them")
    if arguments.list:
        print("\n".join(names[row] for row in rows))
        return

    rounds = arguments.rounds or effort.rounds
    results = measure(rows, rounds)
    tables = report.as_markdown(results, measure_avx2(rows, rounds), native.clock_rate())
    print(tables, end="")
    if arguments.write:
        report.write_page(PAGE, tables)


main()
