id: adapteq_impulsive_noise_source
label: Impulsive Noise Source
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
  hide: part
- id: model
  label: Model
  dtype: enum
  options: [bernoulli_gaussian, middleton_a, alpha_stable]
  option_labels: [Bernoulli-Gaussian, Middleton class A, Alpha-stable]
- id: impulse_rate
  label: Impulse Rate
  dtype: real
  default: '0.03'
  hide: ${ 'all' if model == 'alpha_stable' else 'none' }
- id: impulse_variance
  label: Impulse Variance
  dtype: real
  default: '50'
  hide: ${ 'all' if model == 'alpha_stable' else 'none' }
- id: alpha
  label: Alpha
  dtype: real
  default: '1.5'
  hide: ${ 'none' if model == 'alpha_stable' else 'all' }
- id: scale
  label: Scale
  dtype: real
  default: '0.1'
  hide: ${ 'none' if model == 'alpha_stable' else 'all' }
- id: background_variance
  label: Background Variance
  dtype: real
  default: '0.001'
- id: burst_length
  label: Burst Length
  dtype: real
  default: '1'
  hide: ${ 'part' if burst_length == 1 else 'none' }
- id: seed
  label: Seed
  dtype: int
  default: '0'

outputs:
- dtype: ${ type }

asserts:
- ${ 0 <= impulse_rate <= (10 if model == 'middleton_a' else 1) }
- ${ 0 <= impulse_variance <= 1e20 }
- ${ 0 <= background_variance <= 1e20 }
- ${ 1 <= burst_length <= 1e6 }
- ${ 0.1 <= alpha <= 2 }
- ${ 0 <= scale <= 1e10 }
- ${ 0 <= seed < 2**64 }

templates:
  imports: from gnuradio import adapteq
  make: |-
    adapteq.impulsive_noise_source_${type.suffix}(
        impulse_rate=${impulse_rate},
        impulse_variance=${impulse_variance},
        background_variance=${background_variance},
        seed=${seed},
        burst_length=${burst_length},
        model="${model}",
        alpha=${alpha},
        scale=${scale})
  callbacks:
  - set_impulse_rate(${impulse_rate})
  - set_impulse_variance(${impulse_variance})
  - set_background_variance(${background_variance})
  - set_burst_length(${burst_length})
  - set_alpha(${alpha})
  - set_scale(${scale})

documentation: |-
  Impulses over a Gaussian background. Add it to a signal with an Add block.

  Output
    The noise. A complex sample has half of each variance in each part.

  Parameters
    Model: Bernoulli-Gaussian hits a sample with one impulse or none, Middleton class A with a Poisson number of them. Alpha-stable has a power-law tail.
    Impulse Rate: the mean number of impulses a sample.
    Impulse Variance: the power of one impulse.
    Alpha, Scale: the alpha-stable exponent (1 is Cauchy, 2 Gaussian) and width.
    Background Variance: the power of the Gaussian noise on every sample.
    Burst Length: the mean number of samples hit in a row. It leaves the share of hit samples as it is.
    Seed: the same seed always gives the same noise, 0 included. Give independent sources different seeds.

file_format: 1
