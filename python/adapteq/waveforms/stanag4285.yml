# STANAG 4285. Nothing announces the rate, so the data decide among the frames.
format_version: 1
symbol_rate: 2400
rolloff: 0.2
carrier: 1800
phases: 8

names:
  preamble:
    0404400444440004 4044404040000400 4044004444400044 0444040400004004 0440044444000440
  # Three bits a symbol, the first least significant, of b[n+9] = b[n+4] ^ b[n] from all ones.
  scrambler:
    7770476705364044 2655071736605224 3455270134010014 0301742514572661 1214231776444667
    1135413003415031 5772460723236347 5310355533023575 2500542715370074 3117565244064305
    7664506570677107
  block: {data: 32, points: points}
  probe: 0000000000000000
  frame: [preamble, {of: [block, probe, block, probe, block, probe, block], scrambler: scrambler}]

frames:
- {name: bpsk, loop: frame, names: {points: 04}}
- {name: qpsk, loop: frame, names: {points: 0264}}
- {name: 8psk, loop: frame, names: {points: 10236754}}
