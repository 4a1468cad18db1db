file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(gnuradio-adapteq SHARED ${sources})
target_include_directories(gnuradio-adapteq
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
    PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(gnuradio-adapteq
    PUBLIC gnuradio::gnuradio-runtime gnuradio::gnuradio-digital
    PRIVATE hwy::hwy nlohmann_json::nlohmann_json)
# Fusing at the compiler's whim would let rounding depend on how the stream is cut.
target_compile_options(gnuradio-adapteq PRIVATE -ffp-contract=off -fno-math-errno)
# GCC notes where its calling convention changed in 2009, which matters to no private function.
target_compile_options(gnuradio-adapteq PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-psabi>)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    # Highway's other x86 targets add build time and no speed to these kernels.
    target_compile_definitions(gnuradio-adapteq PRIVATE
        "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_SSE4|HWY_EMU128|HWY_SCALAR))")
else()
    # Only the compiler's own target, which is NEON on 64-bit Arm: the kernels keep vectors in
    # structs, which scalable vectors forbid and GCC's dispatch on Arm cannot compile.
    target_compile_definitions(gnuradio-adapteq PRIVATE
        HWY_COMPILE_ONLY_STATIC TOOLCHAIN_MISS_SYS_AUXV_H)
endif()
