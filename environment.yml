name: gr-adapteq
channels: [conda-forge]
dependencies:
  - gnuradio-core=3.10.12
  - gnuradio-grc
  - gnuradio-qtgui
  - matplotlib-base
  - pysoundfile
  - scipy
  - tqdm
  # To build
  - cmake
  - cxx-compiler
  - gmp
  - libboost-devel
  - libhwy
  - ninja
  - pkg-config
  - pybind11
