id: adapteq_fading_channel
label: Fading Channel
category: '[Adaptive Equalizers]'
flags: [python]

parameters:
- id: type
  label: Type
  dtype: enum
  options: [complex]
  hide: all
- id: sample_rate
  label: Sample rate
  dtype: real
  default: '4800'
- id: preset
  label: Channel
  dtype: enum
  options: [custom, good, moderate, poor, low-quiet, low-moderate, low-disturbed, mid-quiet,
    mid-moderate, mid-disturbed, mid-disturbed-nvis, high-quiet, high-moderate, high-disturbed]
- id: delays
  label: Delays
  dtype: real_vector
  default: '[0, 2e-3]'
  hide: ${ 'none' if preset == 'custom' else 'all' }
- id: gains_db
  label: Gains
  dtype: real_vector
  default: '[0, 0]'
  hide: ${ 'none' if preset == 'custom' else 'all' }
- id: doppler_spread
  label: Doppler spread
  dtype: real
  default: '1'
  hide: ${ 'none' if preset == 'custom' else 'all' }
- id: seed
  label: Seed
  dtype: int
  default: '0'
  hide: part

inputs:
- dtype: complex

outputs:
- dtype: complex

asserts:
- ${ 1e-3 <= sample_rate <= 1e12 }
- ${ preset != 'custom' or 0 <= doppler_spread <= sample_rate / 32 }
- ${ preset != 'custom' or 1 <= len(delays) == len(gains_db) <= 64 }
- ${ preset != 'custom' or all(0 <= delay <= 1e6 / sample_rate for delay in delays) }
- ${ preset != 'custom' or all(abs(gain) <= 200 for gain in gains_db) }
- ${ 0 <= seed <= 2**53 }

templates:
  imports: from gnuradio import adapteq
  make: |-
    adapteq.fading_channel_cc(
        ${sample_rate},
    % if preset == 'custom':
        delays=${delays},
        gains_db=${gains_db},
        doppler_spread=${doppler_spread},
    % else:
        preset="${preset}",
    % endif
        seed=${seed})

documentation: |-
  Watterson's model of an HF channel: paths that fade independently, each with a Gaussian Doppler spectrum. The mean power gain is 1.

  Input
    Samples. NaN, infinity and magnitudes above 1e12 count as 0.

  Output
    As many samples as came in. Tags stay where they are. A path between two of the first seven samples makes all paths up to 7 samples late.

  Parameters
    Sample rate: in hertz.
    Channel: your own paths, or a channel of ITU-R F.1487 by latitude and conditions.
    Delays: of up to 64 paths, in seconds. They need not be whole samples.
    Gains: the paths' mean powers in dB, relative to each other.
    Doppler spread: twice the standard deviation of the spectrum, in hertz.
    Seed: the same seed gives the same fading.

file_format: 1
