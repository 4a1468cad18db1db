name: gr-adapteq
channels: [conda-forge]
dependencies:
  - gnuradio-core=3.10.12
  - gnuradio-grc
  - gnuradio-qtgui
  - gnuradio-soapy
  - gnuradio-zeromq
  - qwt=6.3.0=*_0  # later builds use Qt 6, beside which GNU Radio's Qt 5 plots abort
  - jsonschema  # for sigmf, which the installation fetches with pip
  - matplotlib-base
  - pip
  - pysoundfile
  - pyyaml
  - scipy
  - tqdm
  # To build
  - cmake
  - cxx-compiler
  - gmp
  - libboost-devel
  - libhwy
  - ninja
  - nlohmann_json
  - pkg-config
  - pybind11
