find_package(pybind11 REQUIRED)

file(GLOB bindings CONFIGURE_DEPENDS bindings/*.cc)
pybind11_add_module(_native NO_EXTRAS ${bindings})
target_link_libraries(_native PRIVATE gnuradio-adapteq)
target_include_directories(_native PRIVATE ${PROJECT_SOURCE_DIR}/lib)
# The bindings only forward calls, and compile in half the time this way.
target_compile_options(_native PRIVATE -O1)

# pybind11 finds GNU Radio's base classes only under the ABI tag that GNU Radio was built with,
# and conda-forge's build blanks that tag.
file(STRINGS ${Gnuradio_DIR}/GrPybind.cmake blank_tag REGEX "PYBIND11_COMPILER_TYPE=\"\"")
if(blank_tag)
    target_compile_definitions(_native PRIVATE PYBIND11_COMPILER_TYPE="" PYBIND11_BUILD_ABI="")
endif()

# The build tree holds an importable package that links to the sources.
set(staged ${PROJECT_BINARY_DIR}/python/gnuradio/adapteq)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${staged})
file(MAKE_DIRECTORY ${staged})
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
list(REMOVE_ITEM entries bindings CMakeLists.txt __pycache__)
foreach(entry ${entries})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${entry} ${staged}/${entry} SYMBOLIC)
endforeach()
