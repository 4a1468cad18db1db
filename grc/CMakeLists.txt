# One block definition for each of kernel::adaptive_rules(), from one template.
add_executable(write_rule_blocks write_rule_blocks.cc)
target_link_libraries(write_rule_blocks PRIVATE gnuradio-adapteq)

set(template ${CMAKE_CURRENT_SOURCE_DIR}/rule_block.yml.in)
add_custom_command(OUTPUT written
    COMMAND ${CMAKE_COMMAND} -E rm -rf blocks
    COMMAND ${CMAKE_COMMAND} -E make_directory blocks
    COMMAND write_rule_blocks ${template} blocks
    COMMAND ${CMAKE_COMMAND} -E touch written
    DEPENDS write_rule_blocks ${template}
    COMMENT "Writing the GRC blocks of the adaptive rules")
add_custom_target(rule_blocks ALL DEPENDS written)
