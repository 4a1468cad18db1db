id: adapteq_fir_channel
label: FIR Channel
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
    taps: [complex_vector, real_vector]
  hide: part
- id: preset
  label: Channel
  dtype: enum
  options: [custom, H1, H2]
  option_labels: [Given taps, 'H1 (0.26, 0.93, 0.26)', 'H2 (0.304, 0.903, 0.304)']
  hide: ${ 'part' if preset == 'custom' else 'none' }
- id: taps
  label: Taps
  dtype: ${ type.taps }
  default: '[0.26, 0.93, 0.26]'
  hide: ${ 'none' if preset == 'custom' else 'all' }

inputs:
- dtype: ${ type }

outputs:
- dtype: ${ type }

asserts:
- ${ 1 <= len(taps) <= 4096 }
- ${ all(abs(tap) <= 1e12 for tap in taps) }

templates:
  imports: from gnuradio import adapteq
  make: adapteq.fir_channel_${type.suffix}(taps=${taps if preset == 'custom' else 'adapteq.' + str(preset)})
  callbacks:
  - set_taps(${taps if preset == 'custom' else 'adapteq.' + str(preset)})

documentation: |-
  A multipath channel: y[k] = sum of taps[i] * x[k - i], starting from rest.

  Input
    Samples. NaN, infinity and magnitudes above 1e12 count as 0.

  Output
    As many samples as came in. Tags stay where they are.

  Parameters
    Channel: your own taps, or H1 or H2 of Kim and Kwon (2023).
    Taps: 1 to 4096, the earliest path first. They may change while the flowgraph runs.

file_format: 1
