id: adapteq_impulse_suppressor
label: Impulse Suppressor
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
  hide: part
- id: length_tag
  label: Length Tag
  dtype: string
  default: '"packet_len"'
  hide: ${ 'part' if length_tag == 'packet_len' else 'none' }

inputs:
- dtype: ${ type }

outputs:
- label: out
  dtype: ${ type }
- label: repaired
  dtype: byte
  optional: true

templates:
  imports: from gnuradio import adapteq
  make: |-
    adapteq.impulse_suppressor_${type.suffix}()
    self.${id}.set_length_tag(${length_tag})

documentation: |-
  Finds samples hit by impulses and replaces them with what their neighbours predict. It learns the level and the spectrum by itself, and other samples pass unchanged.

  Input
    Samples ahead of the matched filter, best at 2 or more a symbol. A filter smears impulses beyond repair.
    Not for signals that are themselves sparse pulses, such as pulse-position modulation.

  Output
    out: the input 320 samples later, repaired. Tags follow.
    repaired (optional): 1 for a repaired sample, 0 for an untouched one.

  Parameters
    Type: complex or real samples. There is no threshold to set.
    Length Tag: the key of a tagged stream. Each packet comes out whole, without waiting for the next. Empty ignores packets, which repairs a continuous signal better.

file_format: 1
