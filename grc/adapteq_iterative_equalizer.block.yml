id: adapteq_iterative_equalizer
label: Iterative Equalizer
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
- id: sps
  label: Samples per symbol
  dtype: int
  default: '1'
- id: frame
  label: Frame
  dtype: raw
  default: None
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
- id: num_inputs
  label: Sensors
  dtype: int
  default: '1'
  hide: part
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
- id: channel_length
  label: Longest channel
  category: Advanced
  dtype: raw
  default: None
  hide: part
- id: iterations
  label: Iterations
  category: Advanced
  dtype: raw
  default: None
  hide: part

inputs:
- dtype: ${ type }
  multiplicity: ${ min(max(num_inputs, 1), 16) }
- id: command
  domain: message
  optional: true

outputs:
- label: symbols
  dtype: ${ type }
- label: variance
  dtype: float
  optional: true
- label: state
  dtype: short
  optional: true
- domain: message
  id: status
  optional: true

asserts:
- ${ 1 <= sps <= 4 }
- ${ 1 <= num_inputs <= 16 }
- ${ channel_length is None or channel_length in range(1, 321) }
- ${ iterations is None or iterations in range(1, 101) }
- ${ all(abs(symbol) <= 1e12 for symbol in training_sequence) }
- ${ 2 <= adapteq.grc.num_points(type, constellation, frame) <= 256 }
- ${ adapteq.grc.has_distinct_points(constellation) }
- ${ frame is None or isinstance(frame, adapteq.Frame) }
- ${ frame is None or (constellation is None and len(training_sequence) == 0) }
- ${ type == 'complex' or adapteq.grc.is_real(constellation, training_sequence, frame) }

templates:
  imports: from gnuradio import adapteq
  make: |-
    adapteq.iterative_equalizer_${type.suffix}(
        frame=${frame},
        sps=${sps},
        channel_length=${channel_length},
        num_inputs=${num_inputs},
        iterations=${iterations},
        constellation=${constellation},
        training_sequence=${training_sequence},
        training_start_tag=${training_start_tag},
        adapt_after_training=${adapt_after_training})
    self.${id}.set_adapt(${adapt})
    self.${id}.set_length_tag(${length_tag})
  callbacks:
  - set_adapt(${adapt})

documentation: |-
  An equalizer for fading, long and impulsive channels. It learns the channel as it varies, gives
  each sample its own noise variance, and solves for the symbols, in turn. It needs known symbols.

  Input
    The samples of each sensor, at any level, from before or behind a matched filter. NaN and infinity count as missing.
    command: the messages reset and (set_adapt . bool).

  Output
    symbols: unbiased estimates, 1024 items late; tags follow them.
    variance: the error variance of each, for the Soft Demapper. It is large where nothing can be trusted.
    state: 0 idle, 1 training, 2 tracking. It needs the variance to be connected.
    status (optional): a dictionary with the lock, the SNR and the Doppler and delay spreads, now and then and when the lock changes.

  Parameters
    Samples per symbol: 1 to 4.
    Frame: a Frame variable, for probes, a header in another constellation or scramblers. Leave the constellation at None and the training sequence empty.
    Constellation: 2 to 256 points, a name in quotes such as '16qam', or a constellation object. None is BPSK or unit-power QPSK.
    Training sequence: the known symbols with which the stream, or each burst, begins.
    Training start tag: a frame starts at each such tag; if empty, at the first sample.
    Sensors: up to 16 inputs, which are combined coherently.
    Length Tag: the key of a tagged stream. Its packets stay whole, and one with its own start tag comes out without waiting for the next. Empty ignores packets.
    Adapt: off learns nothing from the symbols that follow.
    Adapt after training: off learns the channel from known symbols alone.
    Longest channel: the most symbols that the response may span. None finds it.
    Iterations: the passes over each stretch of symbols. None stops when a pass gains nothing.

file_format: 1
