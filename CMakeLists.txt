# Under the policies of CMake 3.27, GNU Radio's own search for Python fails.
cmake_minimum_required(VERSION 3.18...3.25)

file(STRINGS pyproject.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(gr-adapteq VERSION ${version} LANGUAGES C CXX
    DESCRIPTION "GNU Radio adaptive equalizers for impulsive noise")

option(ADAPTEQ_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
add_compile_options(-Wall -Wextra $<$<BOOL:${ADAPTEQ_WERROR}>:-Werror>)

include(GNUInstallDirs)
find_package(Gnuradio 3.10 REQUIRED COMPONENTS blocks fft filter analog digital)
find_package(hwy REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)

add_subdirectory(lib)
add_subdirectory(grc)
add_subdirectory(python/adapteq)
include(cmake/install.cmake)

enable_testing()
add_subdirectory(tests)
