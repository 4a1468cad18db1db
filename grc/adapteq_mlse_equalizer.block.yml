id: adapteq_mlse_equalizer
label: MLSE Equalizer
category: '[Adaptive Equalizers]'
flags: [python]

parameters:
- id: type
  label: Type
  dtype: enum
  options: [complex, float]
  option_labels: [Complex, Float]
  option_attributes:
    suffix: [cc, ff]
    symbols: [complex_vector, real_vector]
  hide: part
- id: channel_length
  label: Channel length
  dtype: int
  default: '3'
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
- id: adapt
  label: Adapt
  dtype: bool
  default: 'True'
  hide: part
- id: adapt_after_training
  label: Adapt after training
  category: Advanced
  dtype: bool
  default: 'True'
  hide: part
- id: max_states
  label: Most states
  category: Advanced
  dtype: int
  default: '256'
  hide: part

inputs:
- dtype: ${ type }
- id: command
  domain: message
  optional: true

outputs:
- label: symbols
  dtype: ${ type }
- label: soft bits
  dtype: float
  vlen: ${ adapteq.grc.bits_per_symbol(type, constellation, frame) }
  optional: true
- label: state
  dtype: short
  optional: true
- domain: message
  id: status
  optional: true

asserts:
- ${ 16 <= max_states <= 4096 }
# The search must span more than half of the channel.
- "${ (lambda bits, length, states: states >= 2 ** (-(-4 // bits) * bits)
  and 1 <= length <= max(2 * (min(states.bit_length() - 1, 14 - bits) // bits), 3))(
  adapteq.grc.bits_per_symbol(type, constellation, frame), channel_length, max_states) }"
- ${ len(training_sequence) == 0 or len(training_sequence) >= 4 * channel_length }
- ${ all(abs(symbol) <= 1e12 for symbol in training_sequence) }
- ${ 2 <= adapteq.grc.num_points(type, constellation, frame) <= 64 }
- ${ adapteq.grc.has_distinct_points(constellation) }
- ${ frame is None or isinstance(frame, adapteq.Frame) }
- ${ frame is None or (constellation is None and len(training_sequence) == 0) }
- ${ type == 'complex' or adapteq.grc.is_real(constellation, training_sequence, frame) }

templates:
  imports: from gnuradio import adapteq
  make: |-
    adapteq.mlse_equalizer_${type.suffix}(
        channel_length=${channel_length},
        constellation=${constellation},
        training_sequence=${training_sequence},
        training_start_tag=${training_start_tag},
        frame=${frame},
        adapt_after_training=${adapt_after_training},
        max_states=${max_states})
    self.${id}.set_adapt(${adapt})
    self.${id}.set_length_tag(${length_tag})
  callbacks:
  - set_adapt(${adapt})

documentation: |-
  A sequence detector that learns the channel and the noise. It treats a sample that an impulse
  hit as erased, and recovers the symbol from its neighbours.

  Input
    One sample a symbol, at any level. NaN and infinity count as missing.
    command: the messages reset and (set_adapt . bool).

  Output
    symbols: decided points, delay() items late (69 for up to six taps); tags follow them.
    Training symbols come out as they were given.
    soft bits: one vector a symbol of log-likelihood ratios, positive for 1. The bits are those
    of the point's index, most significant first. Put Vector to Stream ahead of an FEC decoder.
    state: 0 idle, 1 training, 2 tracking. It needs the soft bits to be connected.
    status (optional): a dictionary with the lock and the error, now and then and when the lock changes.

  Parameters
    Channel length: the taps of the channel. Where they lie is found from the training.
    Constellation: 2 to 64 points, a name in quotes such as '16qam', or a constellation object. None is BPSK or unit-power QPSK.
    Training sequence: known symbols, at least 4 for each tap. Without any, the detector starts
    from plain decisions, which needs an open eye.
    Training start tag: training starts at each such tag; if empty, at the first sample.
    Frame: a Frame variable, for pilots, a header in another constellation or scramblers. Leave the constellation at None and the training sequence empty.
    Length Tag: the key of a tagged stream. Its packets stay whole, and one with its own start tag comes out without waiting for the next. Empty ignores packets.
    Adapt: off freezes the channel and the noise model.
    Adapt after training: off lets them change only at the end of a training sequence.
    Most states: the most survivors. A longer channel feeds its last taps back.

file_format: 1
