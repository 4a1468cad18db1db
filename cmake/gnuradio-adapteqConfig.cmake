# find_package(gnuradio-adapteq) gives the target gnuradio::gnuradio-adapteq.
include(CMakeFindDependencyMacro)

# Under the policies of CMake 3.27, GNU Radio's own search for Python fails.
cmake_policy(PUSH)
cmake_policy(VERSION 3.18...3.25)
find_dependency(Gnuradio 3.10 COMPONENTS blocks fft filter analog digital)
cmake_policy(POP)

include(${CMAKE_CURRENT_LIST_DIR}/gnuradio-adapteqTargets.cmake)
