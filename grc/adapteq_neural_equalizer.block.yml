id: adapteq_neural_equalizer
label: Neural Equalizer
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
- id: num_taps
  label: Num Taps
  dtype: int
  default: '11'
- id: sps
  label: Samples per Symbol
  dtype: int
  default: '1'
- id: constellation
  label: Constellation
  dtype: raw
  default: None
- id: training_sequence
  label: Training Sequence
  dtype: ${ type.symbols }
  default: '[]'
- id: training_start_tag
  label: Training Start Tag
  dtype: string
  default: ''
  hide: ${ 'none' if training_start_tag else 'part' }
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
- id: weights_file
  label: Load Weights From
  dtype: file_open
  default: ''
  hide: ${ 'none' if weights_file else 'part' }
- id: save_file
  label: Save Weights To
  dtype: file_save
  default: ''
  hide: ${ 'none' if save_file else 'part' }
- id: hidden_units
  label: Hidden Units
  category: Network
  dtype: int
  default: '32'
- id: loss
  label: Loss
  category: Network
  dtype: enum
  options: [nce, mse]
  option_labels: [Extended cross-entropy, Mean squared error]
  hide: part
- id: loss_order
  label: Loss Order
  category: Network
  dtype: int
  default: '1'
  hide: ${ 'part' if loss == 'nce' else 'all' }
- id: step_size
  label: Step Size
  category: Network
  dtype: raw
  default: None
  hide: part
- id: delay
  label: Delay
  category: Network
  dtype: raw
  default: None
  hide: part
- id: adapt_after_training
  label: Adapt After Training
  category: Network
  dtype: bool
  default: 'True'
  hide: part

inputs:
- label: in
  dtype: ${ type }
- label: reference
  dtype: ${ type }
  optional: true
  hide: ${ sps != 1 }
- domain: message
  id: command
  optional: true

outputs:
- label: out
  dtype: ${ type }
- label: soft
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
- ${ 1 <= num_taps <= 512 }
- ${ 1 <= sps <= 64 }
- ${ 1 <= hidden_units <= 1024 }
- ${ 1 <= loss_order <= 8 }
- ${ step_size is None or 0 < step_size <= 1 }
- ${ delay is None or delay in range(1025) }
- ${ all(abs(symbol) <= 1e12 for symbol in training_sequence) }
- ${ 2 <= adapteq.grc.num_points(type, constellation, frame) <= 256 }
- ${ adapteq.grc.has_distinct_points(constellation) }
- ${ frame is None or isinstance(frame, adapteq.Frame) }
- ${ frame is None or (constellation is None and len(training_sequence) == 0) }
- ${ type == 'complex' or adapteq.grc.is_real(constellation, training_sequence, frame) }

templates:
  imports: from gnuradio import adapteq
  make: |-
    adapteq.neural_equalizer_${type.suffix}(
        num_taps=${num_taps},
        hidden_units=${hidden_units},
        loss='${loss}',
        loss_order=${loss_order},
        sps=${sps},
        constellation=${constellation},
        training_sequence=${training_sequence},
        training_start_tag=${training_start_tag},
        frame=${frame},
        delay=${delay},
        step_size=${step_size},
        adapt_after_training=${adapt_after_training},
        weights_file=${weights_file},
        save_file=${save_file})
    self.${id}.set_length_tag(${length_tag})
  callbacks:
  - set_step_size(${step_size})

documentation: |-
  An online multilayer perceptron for nonlinear channels, such as saturating amplifiers and optical links. It needs about 20,000 known symbols to beat a linear equalizer. Untrained, it decides the centre sample.

  Input
    in: samples at any level.
    reference (optional, 1 sample a symbol): the symbols sent. They train for as long as they are connected.
    command (optional): reset, set_adapt, set_step_size or save_weights.

  Output
    out: decided symbols, delayed by Delay. Tags move with their symbols.
    soft (optional): a vector of ln P(1)/P(0) for the bits of the point's index, most significant first. Positive means 1, as the FEC decoders expect.
    state (optional, needs soft connected): 0 idle, 1 training, 2 tracking.
    status (optional): a dictionary with the lock and the error, now and then and when the lock changes.

  Parameters
    Num Taps: the samples that the network sees, 1 to 512.
    Samples per Symbol: 1 to 64.
    Constellation: 2 to 256 points, a name in quotes such as '16qam', or a constellation object. None is BPSK for Float and unit-power QPSK for Complex.
    Training Sequence: known symbols. They should use every point.
    Training Start Tag: training starts at each such tag; if empty, at the first sample.
    Frame: a Frame variable, for pilots, a header in another constellation or scramblers. Leave the constellation at None and the training sequence empty.
    Length Tag: the key of a tagged stream. Its packets stay whole, and one with its own start tag comes out without waiting for the next. Empty ignores packets.
    Load Weights From: a file saved by an equalizer of the same shape, delay and constellation.
    Save Weights To: written when the flowgraph stops and on the command save_weights.
    Hidden Units: 1 to 1024.
    Loss, Loss Order: order 1 is the cross-entropy.
    Step Size: None follows a schedule.
    Delay: in symbols. None centres the taps.
    Adapt After Training: follow the level, the carrier and slow drift.

file_format: 1
