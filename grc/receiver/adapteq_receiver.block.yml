id: adapteq_receiver
label: Receiver
category: '[Adaptive Equalizers]'
flags: [python]

parameters:
- id: type
  label: Type
  dtype: enum
  options: [complex, float]
  option_labels: [Complex, Float]
  hide: part
- id: sample_rate
  label: Sample Rate
  dtype: real
  default: '48000'
- id: waveform
  label: Waveform
  dtype: raw
  default: "'hfdl'"
- id: carrier
  label: Carrier
  dtype: raw
  default: None
- id: rule
  label: Rule
  dtype: string
  default: iterative
  hide: part
- id: mirrored
  label: Mirrored
  dtype: enum
  options: [None, 'False', 'True']
  option_labels: [Find out, 'No', 'Yes']
  hide: part
- id: num_inputs
  label: Inputs
  dtype: int
  default: '1'
  hide: part

inputs:
- label: in
  dtype: ${ type }
  multiplicity: ${ max(1, min(num_inputs, 16)) }

outputs:
- domain: message
  id: pdus
  optional: true

asserts:
- ${ 1 <= num_inputs <= 16 }
- ${ rule in adapteq.receiving.detector.RULES and (num_inputs == 1 or rule == 'iterative') }
- ${ adapteq.load_waveform(waveform).bandwidth <= sample_rate <= 2048 * adapteq.load_waveform(waveform).symbol_rate }
- ${ type == 'complex' or carrier == 0 or sample_rate > 2 * adapteq.load_waveform(waveform).symbol_rate }
- ${ carrier is None or abs(carrier) <= sample_rate / 2 }

templates:
  imports: from gnuradio import adapteq
  make: |-
    adapteq.receiver(
        sample_rate=${sample_rate},
        waveform=${waveform},
        carrier=${carrier},
        rule=${rule},
        mirrored=${mirrored},
        num_inputs=${num_inputs},
        dtype=${type})

documentation: |-
  From a radio's audio or IQ to soft bits: finds the waveform's bursts in time and frequency, follows their clock and equalizes them.

  Input
    in: samples at any rate. Several inputs are sensors that hear the same signal.

  Output
    pdus: for each burst, or each piece of a continuous link, float soft bits in nats, descrambled and positive for 1. The metadata have start, duration, frame, first_symbol, information, trusted, snr_db, frequency, clock_ppm and mirrored.

  Parameters
    Sample Rate: in hertz.
    Waveform: in quotes a preset ('hfdl', 'stanag4285', 'mil-std-188-110a', 'mil-std-188-110c') or the path of a waveform file; or an adapteq.Waveform.
    Carrier: a hint in hertz, good to a quarter of the symbol rate. None searches the band.
    Rule: the equalizer: iterative, or an adaptive rule such as smzep or rmc.
    Mirrored: whether the spectrum is upside down.
    Inputs: the number of sensors.

file_format: 1
