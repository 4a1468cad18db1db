id: adapteq_soft_demapper
label: Soft Demapper
category: '[Adaptive Equalizers]'
flags: [python]

parameters:
- id: type
  label: Type
  dtype: enum
  options: [complex, float]
  option_labels: [Complex, Float]
  option_attributes:
    suffix: [c, f]
    symbols: [complex_vector, real_vector]
  hide: part
- id: form
  label: Output
  dtype: enum
  options: [fec, nats, signed, hard]
  option_labels: [Floats for gr-fec, Floats in nats, Signed bytes, Hard bits]
  option_attributes:
    suffix: [f, f, b, b]
    item: [float, float, byte, byte]
- id: constellation
  label: Constellation
  dtype: raw
  default: None
- id: training_sequence
  label: Training sequence
  dtype: ${ type.symbols }
  default: '[]'
- id: training_start_tag
  label: Training start tag
  dtype: string
  default: ''
- id: frame
  label: Frame
  dtype: raw
  default: None
  hide: ${ 'part' if frame is None else 'none' }
- id: length_tag
  label: Length Tag
  dtype: string
  default: '"packet_len"'
  hide: ${ 'part' if length_tag == 'packet_len' else 'none' }
- id: delay
  label: Delay
  dtype: raw
  default: None
  hide: ${ 'part' if delay is None else 'none' }

inputs:
- label: symbols
  dtype: ${ type }
- label: variance
  dtype: float
  optional: true

outputs:
- label: bits
  dtype: ${ form.item }

asserts:
- ${ delay is None or (delay == int(delay) and 0 <= delay < 2 ** 31) }
- ${ all(abs(symbol) <= 1e12 for symbol in training_sequence) }
- ${ adapteq.grc.has_distinct_points(constellation) }
- ${ frame is None or isinstance(frame, adapteq.Frame) }
- ${ frame is None or (constellation is None and len(training_sequence) == 0) }
- ${ type == 'complex' or adapteq.grc.is_real(constellation, training_sequence, frame) }

templates:
  imports: from gnuradio import adapteq
  make: |-
    adapteq.soft_demapper_${type.suffix}${form.suffix}(
        frame=${frame},
        constellation=${constellation},
        training_sequence=${training_sequence},
        training_start_tag=${training_start_tag},
        form='${form}',
        length_tag=${length_tag},
        delay=${delay})

documentation: |-
  Soft bits that know which symbols the noise hit. It drops the known symbols, descrambles, and gives the data's bits, most significant first and positive for 1.

  Input
    symbols: the unsliced output of any linear or decision-feedback equalizer, the stock ones included.
    variance (optional): each symbol's mean squared error. Without it, the level and the noise are learnt.

  Parameters
    Output: floats for FEC Extended Decoder, log-likelihood ratios in nats, bytes in eighths of a nat, or 0 and 1.
    Constellation, Training sequence, Training start tag, Frame: as the equalizer has them.
    Length Tag: a frame that ends, or a packet with this tag, comes out whole with such a tag.
    Delay: without a start tag, the symbols to skip before the frame. None finds the known symbols with which it begins.

file_format: 1
