id: adapteq_smzep_equalizer
label: SMZEP Equalizer
category: '[Adaptive Equalizers]'
flags: [python]

parameters:
- id: type
  label: Type
  dtype: enum
  options: [float, complex]
  option_labels: [Float, Complex]
  option_attributes:
    suffix: [ff, cc]
    vector: [real_vector, complex_vector]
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
  hide: part
- id: training_sequence
  label: Training Sequence
  dtype: ${ type.vector }
  default: '[]'
  hide: ${ 'none' if len(training_sequence) else 'part' }
- id: training_start_tag
  label: Training Start Tag
  dtype: string
  default: ''
  hide: ${ 'none' if training_start_tag else 'part' }
- id: num_feedback_taps
  label: Num Feedback Taps
  category: Filter
  dtype: int
  default: '0'
  hide: ${ 'none' if num_feedback_taps else 'part' }
- id: delay
  label: Delay
  category: Filter
  dtype: raw
  default: None
  hide: part
- id: initial_taps
  label: Initial Taps
  category: Filter
  dtype: ${ type.vector }
  default: '[]'
  hide: part
- id: step_size
  label: Step Size
  category: Adaptation
  dtype: raw
  default: None
  hide: ${ 'part' if step_size is None else 'none' }
- id: tracking_step_size
  label: Tracking Step Size
  category: Adaptation
  dtype: raw
  default: None
  hide: ${ 'part' if tracking_step_size is None else 'none' }
- id: kernel_size
  label: Kernel Size
  category: Adaptation
  dtype: raw
  default: None
  hide: ${ 'part' if kernel_size is None else 'none' }
- id: window
  label: Window
  category: Adaptation
  dtype: int
  default: '2'
  hide: ${ 'part' if window == 2 else 'none' }
- id: track_carrier
  label: Track Carrier
  category: Adaptation
  dtype: enum
  options: [None, 'True', 'False']
  option_labels: [Unless a step is given, 'Yes', 'No']
  hide: ${ 'part' if type == 'complex' else 'all' }
- id: adapt_after_training
  label: Adapt After Training
  category: Adaptation
  dtype: bool
  default: 'True'
  hide: part
- id: adapt
  label: Adapt
  category: Adaptation
  dtype: bool
  default: 'True'
  hide: ${ 'part' if adapt else 'none' }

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
- label: error
  dtype: ${ type }
  optional: true
- label: taps
  dtype: ${ type }
  vlen: ${ num_taps + num_feedback_taps }
  optional: true
- label: state
  dtype: short
  optional: true
- domain: message
  id: status
  optional: true

asserts:
- ${ 1 <= num_taps <= 4096 }
- ${ 0 <= num_feedback_taps <= 4096 }
- ${ 1 <= sps <= 64 }
- ${ delay is None or delay in range(8193) }
- ${ step_size is None or 0 <= step_size <= 1e12 }
- ${ tracking_step_size is None or 0 <= tracking_step_size <= 1e12 }
- ${ kernel_size is None or 1e-6 <= kernel_size <= 1e6 }
- ${ 2 <= window <= 64 }
- ${ len(initial_taps) in (0, num_taps + num_feedback_taps) }
- ${ all(abs(tap) <= 1e12 for tap in initial_taps) }
- ${ all(abs(symbol) <= 1e12 for symbol in training_sequence) }
- ${ constellation is None or 2 <= len(constellation.points() if hasattr(constellation, 'points') else constellation) <= 4096 }
- ${ not hasattr(constellation, '__len__') or len(set(constellation)) == len(constellation) }
- ${ not hasattr(constellation, '__len__') or all(abs(point) <= 1e12 for point in constellation) }
- ${ constellation is None or type == 'complex' or all(abs(point.imag) <= 1e-6 * abs(point.real) for point in (constellation.points() if hasattr(constellation, 'points') else constellation)) }

templates:
  imports: from gnuradio import adapteq
  make: |-
    adapteq.smzep_equalizer_${type.suffix}(
        num_taps=${num_taps},
        sps=${sps},
        constellation=${constellation},
        training_sequence=${training_sequence},
        training_start_tag=${training_start_tag},
        num_feedback_taps=${num_feedback_taps},
        delay=${delay},
        initial_taps=${initial_taps},
        step_size=${step_size},
        tracking_step_size=${tracking_step_size},
        kernel_size=${kernel_size},
        window=${window},
        track_carrier=${track_carrier if type == 'complex' else None},
        adapt_after_training=${adapt_after_training})
    self.${id}.set_adapt(${adapt})
  callbacks:
  - set_step_size(${step_size})
  - set_tracking_step_size(${tracking_step_size})
  - set_kernel_size(${kernel_size})
  - set_adapt(${adapt})

documentation: |-
  An adaptive equalizer whose taps withstand impulses, by the simplified maximum zero-error probability rule. It is the one to try first. It tunes itself, and trains on the reference, else on the training sequence, else it starts blind.

  Input
    in: samples at any level.
    reference (optional, 1 sample a symbol): the symbols sent, undelayed. They train for as long as they are connected.
    command (optional): reset or taps, or a pair of set_adapt, set_taps, set_step_size, set_tracking_step_size or set_kernel_size and its value.

  Output (an optional stream needs those above it connected)
    out: one equalized symbol for each Samples per Symbol inputs, delayed by Delay. Tags move with their symbols.
    error (optional): the desired symbol minus out.
    taps (optional): newest sample first, then the feedback taps.
    state (optional): 0 idle, 1 training, 2 tracking.
    status (optional): a dictionary of symbol, locked, error_db and divergences, now and then and when the lock changes.

  Parameters
    Num Taps: one a sample, 1 to 4096.
    Samples per Symbol: 1 to 64.
    Constellation: 2 to 4096 different points, or a constellation object. None is BPSK for Float and unit-power QPSK for Complex.
    Training Sequence: the symbols with which the stream, or each burst, begins.
    Training Start Tag: marks the sample of the first training symbol, such as corr_est. If empty, training starts at the first sample.
    Num Feedback Taps: taps on past decisions, for channels with deep nulls.
    Delay: in symbols. None centres the taps.
    Initial Taps: in the order of the taps output. Empty is zeros.
    Step Size: mu of the published rule. None tunes it from the signal.
    Tracking Step Size: the step on decisions. None is a tenth of Step Size.
    Kernel Size: errors much larger than this are ignored. None tunes it from the signal.
    Window: the errors in each update, 2 to 64. More than 2 gives the full MZEP rule.
    Track Carrier: follow the phase and frequency of complex samples.
    Adapt After Training: go on learning from decisions.
    Adapt: False freezes the taps, in training too. It may change while the flowgraph runs, as may the sizes.

file_format: 1
