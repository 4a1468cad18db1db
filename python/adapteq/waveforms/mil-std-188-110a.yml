# MIL-STD-188-110A serial tone, 150 to 2400 bit/s. Not checked on an off-air recording.
format_version: 1
symbol_rate: 2400
rolloff: 0.35
carrier: 1800
phases: 8

names:
  # The preamble's values: each is its pattern of 8 phases, four times.
  p0: 00000000
  p1: 04040404
  p2: 00440044
  p3: 04400440
  p4: 00004444
  p5: 04044040
  p6: 00444400
  p7: 04404004
  v0: {of: p0, repeat: 4}
  v1: {of: p1, repeat: 4}
  v2: {of: p2, repeat: 4}
  v3: {of: p3, repeat: 4}
  v4: {of: p4, repeat: 4}
  v5: {of: p5, repeat: 4}
  v6: {of: p6, repeat: 4}
  v7: {of: p7, repeat: 4}
  sync: [v0, v1, v3, v0, v1, v3, v1, v2, v0, {of: D1, repeat: 4}, {of: D2, repeat: 4}]
  # Each segment counts those still to come.
  short: [
    sync, v4, v4, v6, v0,
    sync, v4, v4, v5, v0,
    sync, v4, v4, v4, v0]
  long: [
    sync, v5, v5, v7, v0, sync, v5, v5, v6, v0, sync, v5, v5, v5, v0, sync, v5, v5, v4, v0,
    sync, v5, v4, v7, v0, sync, v5, v4, v6, v0, sync, v5, v4, v5, v0, sync, v5, v4, v4, v0,
    sync, v4, v7, v7, v0, sync, v4, v7, v6, v0, sync, v4, v7, v5, v0, sync, v4, v7, v4, v0,
    sync, v4, v6, v7, v0, sync, v4, v6, v6, v0, sync, v4, v6, v5, v0, sync, v4, v6, v4, v0,
    sync, v4, v5, v7, v0, sync, v4, v5, v6, v0, sync, v4, v5, v5, v0, sync, v4, v5, v4, v0,
    sync, v4, v4, v7, v0, short]
  preamble: {of: segments, scrambler: 74305150221157435026216200505266}

  scrambler:
    0243364576705543 5437076262467247 5570733373314237 0277351014050000 7514542061475010
    3031351250171460 2334252545731016 4112141542745164 6364503640163357 0577252774755056
  # The last two probes of a block repeat D1 and D2.
  fast: {data: 32, points: 01327645}
  fast_block:
    of: [{of: [fast, 0000000000000000], repeat: plain}, fast, D1, D1, fast, D2, D2]
    scrambler: scrambler
  slow: {data: 20, points: points}
  slow_block:
    of: [{of: [slow, 00000000000000000000], repeat: plain}, slow, D1, D1, 0000, slow, D2, D2, 0000]
    scrambler: scrambler

# By bit rate and interleaver.
frames:
- name: 2400-short
  once: preamble
  loop: fast_block
  names: {segments: short, D1: p6, D2: p4, plain: 28}
- name: 2400-long
  once: preamble
  loop: fast_block
  names: {segments: long, D1: p4, D2: p4, plain: 238}
- name: 1200-short
  once: preamble
  loop: slow_block
  names: {segments: short, D1: p6, D2: p5, plain: 34, points: 0264}
- name: 1200-long
  once: preamble
  loop: slow_block
  names: {segments: long, D1: p4, D2: p5, plain: 286, points: 0264}
- name: 600-short
  once: preamble
  loop: slow_block
  names: {segments: short, D1: p6, D2: p6, plain: 34, points: 04}
- name: 600-long
  once: preamble
  loop: slow_block
  names: {segments: long, D1: p4, D2: p6, plain: 286, points: 04}
- name: 300-short
  once: preamble
  loop: slow_block
  names: {segments: short, D1: p6, D2: p7, plain: 34, points: 04}
- name: 300-long
  once: preamble
  loop: slow_block
  names: {segments: long, D1: p4, D2: p7, plain: 286, points: 04}
- name: 150-short
  once: preamble
  loop: slow_block
  names: {segments: short, D1: p7, D2: p4, plain: 34, points: 04}
- name: 150-long
  once: preamble
  loop: slow_block
  names: {segments: long, D1: p5, D2: p4, plain: 286, points: 04}
