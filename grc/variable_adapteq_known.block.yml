id: variable_adapteq_known
label: Known Symbols
category: '[Adaptive Equalizers]'
flags: [show_id, python]

parameters:
- id: symbols
  label: Symbols
  dtype: complex_vector
  default: '[1, 1, 1, 1, 1, -1, -1, 1, 1, -1, 1, -1, 1]'

value: ${ adapteq.Known(symbols) }

asserts:
- ${ len(symbols) >= 1 }
- ${ all(abs(symbol) <= 1e12 for symbol in symbols) }

templates:
  imports: from gnuradio import adapteq
  var_make: self.${id} = ${id} = adapteq.Known(${symbols})

documentation: |-
  A preamble, a midamble or pilots: one of the Segments of a Frame.

  Parameters
    Symbols: as they are sent. They need not be points of a constellation.

file_format: 1
