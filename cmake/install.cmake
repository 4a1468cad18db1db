# What goes where: under a prefix, or in a wheel when pip drives the build (SKBUILD).
if(SKBUILD)
    set(package_dir gnuradio/adapteq)
    set(library_dir ${package_dir})
    set(data_dir ${SKBUILD_DATA_DIR}/share)
else()
    set(python_dir ${GR_PYTHON_DIR})
    if(CMAKE_INSTALL_PREFIX STREQUAL "/usr" AND EXISTS /etc/debian_version)
        # GNU Radio's guess for this prefix is not on the path of Debian's Python.
        set(python_dir lib/python3/dist-packages)
    endif()
    set(package_dir ${python_dir}/gnuradio/adapteq)
    set(library_dir ${CMAKE_INSTALL_LIBDIR})
    set(data_dir ${CMAKE_INSTALL_DATADIR})
endif()

# Sets `result` to the way from one installed folder to another, so that a prefix can be moved.
function(way_between result from to)
    get_filename_component(from ${from} ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX})
    get_filename_component(to ${to} ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX})
    file(RELATIVE_PATH way ${from} ${to})
    set(${result} "${way}" PARENT_SCOPE)
endfunction()

way_between(package_to_library ${package_dir} ${library_dir})
set_target_properties(_native PROPERTIES INSTALL_RPATH "$ORIGIN/${package_to_library}")
# Keeps a GNU Radio outside the system's folders, such as conda's, in reach.
set_target_properties(_native gnuradio-adapteq PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS _native LIBRARY DESTINATION ${package_dir})
install(DIRECTORY python/adapteq/ DESTINATION ${package_dir} FILES_MATCHING
    PATTERN *.py PATTERN *.pyi PATTERN py.typed PATTERN *.yml
    PATTERN bindings EXCLUDE PATTERN __pycache__ EXCLUDE)
install(DIRECTORY grc/ ${PROJECT_BINARY_DIR}/grc/blocks/ DESTINATION ${data_dir}/gnuradio/grc/blocks
    FILES_MATCHING PATTERN *.block.yml)
install(DIRECTORY examples/ DESTINATION ${data_dir}/gnuradio/examples/adapteq
    USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)

if(SKBUILD)
    install(TARGETS gnuradio-adapteq LIBRARY DESTINATION ${library_dir})
    return()
endif()

# Debian and conda-forge have no sigmf package, so the installation gets a private copy.
option(ADAPTEQ_FETCH_SIGMF "On installing, fetch the sigmf package from PyPI" ON)
if(ADAPTEQ_FETCH_SIGMF)
    configure_file(cmake/fetch_sigmf.cmake.in fetch_sigmf.cmake @ONLY)
    install(SCRIPT ${PROJECT_BINARY_DIR}/fetch_sigmf.cmake)
endif()

way_between(bin_to_python ${CMAKE_INSTALL_BINDIR} ${python_dir})
configure_file(cmake/adapteq.in adapteq @ONLY)
install(PROGRAMS ${PROJECT_BINARY_DIR}/adapteq TYPE BIN)
install(FILES LICENSE DESTINATION ${data_dir}/doc/gr-adapteq)

# Before 1.0, any minor version may change the interface.
set_target_properties(gnuradio-adapteq PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_compile_features(gnuradio-adapteq INTERFACE cxx_std_17)
install(TARGETS gnuradio-adapteq EXPORT targets LIBRARY DESTINATION ${library_dir})
install(DIRECTORY include/ TYPE INCLUDE)

include(CMakePackageConfigHelpers)
set(config_dir ${library_dir}/cmake/gnuradio-adapteq)
write_basic_package_version_file(gnuradio-adapteqConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT targets FILE gnuradio-adapteqTargets.cmake NAMESPACE gnuradio::
    DESTINATION ${config_dir})
install(FILES cmake/gnuradio-adapteqConfig.cmake
    ${PROJECT_BINARY_DIR}/gnuradio-adapteqConfigVersion.cmake DESTINATION ${config_dir})

include(cmake/deb.cmake)
