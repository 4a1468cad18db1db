cmake_minimum_required(VERSION 3.18...3.25)
project(equalize LANGUAGES C CXX)

find_package(gnuradio-adapteq REQUIRED)

add_executable(equalize equalize.cc)
target_link_libraries(equalize PRIVATE gnuradio::gnuradio-adapteq)
