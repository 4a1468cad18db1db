id: variable_adapteq_data
label: Data Symbols
category: '[Adaptive Equalizers]'
flags: [show_id, python]

parameters:
- id: length
  label: Length
  dtype: raw
  default: None
- id: constellation
  label: Constellation
  dtype: raw
  default: None
- id: scrambler
  label: Scrambler
  dtype: raw
  default: None
  hide: ${ 'part' if scrambler is None else 'none' }
- id: bit_scrambler
  label: Bit Scrambler
  dtype: raw
  default: None
  hide: ${ 'part' if bit_scrambler is None else 'none' }

# A frame checks its segments, and GRC shows the refusal.
value: ${ adapteq.Frame([adapteq.Data(length, constellation, scrambler, bit_scrambler)]).segments[0] }

templates:
  imports: from gnuradio import adapteq
  var_make: self.${id} = ${id} = adapteq.Data(${length}, ${constellation}, ${scrambler}, ${bit_scrambler})

documentation: |-
  Symbols that the receiver decides: one of the Segments of a Frame.

  Parameters
    Length: in symbols. None lasts until the next start, and suits only the last segment.
    Constellation: a name in quotes such as '16qam', a list of points, or a constellation object. None is BPSK for Float and unit-power QPSK for Complex.
    Scrambler: values of magnitude 1. The k-th multiplies the k-th point.
    Bit Scrambler: whole numbers. The k-th is XORed with the index of the k-th point. Both scramblers start again with the segment, and repeat within it.

file_format: 1
