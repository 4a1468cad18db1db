id: variable_adapteq_algorithm
label: Robust Adaptive Algorithm
category: '[Adaptive Equalizers]'
flags: [show_id, python]

parameters:
- id: rule
  label: Rule
  dtype: enum
  options: [smzep, smee]
  option_labels: [SMZEP, SMEE]
- id: constellation
  label: Constellation Object
  dtype: raw
  default: digital.constellation_qpsk()
  hide: part
- id: step_size
  label: Step Size
  dtype: raw
  default: None
  hide: ${ 'part' if step_size is None else 'none' }
- id: kernel_size
  label: Kernel Size
  dtype: raw
  default: None
  hide: ${ 'part' if kernel_size is None else 'none' }

value: ${ getattr(adapteq, 'adaptive_algorithm_' + rule)(constellation.base()) }

asserts:
- ${ isinstance(constellation, digital.constellation) }
- ${ step_size is None or 0 <= step_size <= 1e12 }
- ${ kernel_size is None or 1e-6 <= kernel_size <= 1e6 }

templates:
  imports: |-
    from gnuradio import adapteq
    from gnuradio import digital
  var_make: |-
    self.${id} = ${id} = adapteq.adaptive_algorithm_${rule}(
        ${constellation}.base(), step_size=${step_size}, kernel_size=${kernel_size}).base()

documentation: |-
  SMZEP or SMEE for the stock Linear Equalizer and Decision Feedback Equalizer, in place of the Adaptive Algorithm variable. Put its id in their Adaptive Algorithm Object field. Several equalizers, of up to 1024 taps each, may share it.

  The SMZEP Equalizer block is faster, and also delays the training by itself and passes over false tags.

  Parameters
    Rule: simplified maximum zero-error probability or simplified minimum error entropy.
    Constellation Object: a Constellation Object variable, for the decisions.
    Step Size, Kernel Size: those of the published rule. None tunes them from the signal.

file_format: 1
