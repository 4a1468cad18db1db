# `cpack` in the build folder makes a Debian package for the configured prefix.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGING_INSTALL_PREFIX ${CMAKE_INSTALL_PREFIX})
set(CPACK_PACKAGE_CONTACT "gr-adapteq" CACHE STRING "The maintainer that the .deb names")
set(CPACK_PACKAGE_DESCRIPTION "Blocks, a NumPy interface and the adapteq command.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION hamradio)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "gnuradio, python3-jsonschema, python3-matplotlib, python3-numpy, python3-scipy, \
python3-soundfile, python3-tqdm")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS gnuradio-dev)

# Byte code that Python wrote would keep the folder, and so an empty package, after removal.
file(CONFIGURE OUTPUT prerm CONTENT [[#!/bin/sh
find '@CMAKE_INSTALL_PREFIX@/@package_dir@' -name __pycache__ -prune -exec rm -r {} + || true
]] @ONLY)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
