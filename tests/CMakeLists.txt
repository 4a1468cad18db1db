file(GLOB suites CONFIGURE_DEPENDS qa_*.py)
foreach(suite ${suites})
    get_filename_component(name ${suite} NAME_WE)
    add_test(NAME ${name}
        COMMAND ${PROJECT_SOURCE_DIR}/scripts/run python -m pytest -q ${suite}
        WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES
        ENVIRONMENT "ADAPTEQ_BUILD=${PROJECT_BINARY_DIR};OPENBLAS_NUM_THREADS=1" TIMEOUT 600)
endforeach()
