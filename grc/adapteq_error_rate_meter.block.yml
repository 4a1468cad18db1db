id: adapteq_error_rate_meter
label: Error Rate Meter
category: '[Adaptive Equalizers]'
flags: [python]

parameters:
- id: type
  label: Type
  dtype: enum
  options: [complex, float]
  option_labels: [Complex, Float]
  option_attributes:
    vector: [complex_vector, real_vector]
  hide: part
- id: symbols
  label: Symbols
  dtype: ${ type.vector }
  default: '[]'
  hide: part
- id: constellation
  label: Constellation
  dtype: raw
  default: None
  hide: part
- id: start_tag
  label: Start Tag
  dtype: string
  default: corr_est
- id: skip
  label: Skip
  dtype: int
  default: '0'

inputs:
- label: in
  dtype: ${ type }
- domain: message
  id: reset
  optional: true

outputs:
- label: rate
  dtype: float

asserts:
- ${ adapteq.grc.num_points(type, constellation) >= 2 }
- ${ type == 'complex' or adapteq.grc.is_real(constellation, [], None) }
- ${ adapteq.grc.has_distinct_points(constellation) }
- ${ 0 <= skip <= len(symbols) }

templates:
  imports: from gnuradio import adapteq
  make: |-
    adapteq.error_rate_meter(
        symbols=${symbols},
        constellation=${constellation},
        start_tag=${start_tag},
        skip=${skip},
        dtype=${type})

documentation: |-
  The symbol error rate of a link that repeats one known frame. A frame that has no tag is not counted.

  Input
    in: equalized or decided symbols.
    reset (optional): any message clears the counts.

  Output
    rate: the share of wrong symbols so far, and 0 until one is scored.

  Parameters
    Symbols: the frame that was sent.
    Constellation: points, a name in quotes or a constellation object; each input is decided as the nearest point. None is BPSK for Float and unit-power QPSK for Complex.
    Start Tag: marks the first symbol of each frame.
    Skip: the symbols at the start of a frame that are not scored, such as its training.

file_format: 1
