id: variable_adapteq_frame
label: Frame
category: '[Adaptive Equalizers]'
flags: [show_id, python]

parameters:
- id: segments
  label: Segments
  dtype: raw
  default: '[adapteq.Data()]'
- id: repeat_from
  label: Repeat From
  dtype: raw
  default: None
  hide: ${ 'part' if repeat_from is None else 'none' }
- id: frame_name
  label: Name
  dtype: string
  default: ''
  hide: part

# GRC shows the refusal of a bad frame, which names the segment.
value: ${ adapteq.Frame(segments, repeat_from, frame_name) }

templates:
  imports: from gnuradio import adapteq
  var_make: self.${id} = ${id} = adapteq.Frame(${segments}, ${repeat_from}, ${frame_name})

documentation: |-
  Which symbols of a link are known, and what the others may be. Put its id in the Frame field of an equalizer, in place of a constellation and a training sequence.

  Parameters
    Segments: the ids of Known Symbols and Data Symbols variables in the order sent, such as [preamble, header, payload].
    Repeat From: on a continuous link, the index of the segment that follows the last one. None ends the burst there.
    Name: for your own use.

file_format: 1
