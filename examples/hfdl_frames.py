#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-3.0-or-later
"""From a WAV file to HFDL frames whose CRCs pass: python3 hfdl_frames.py capture.wav

adapteq gives the soft bits. What follows them is the protocol's: the deinterleaver, gr-fec's
Viterbi decoder and the CRCs.
"""

import argparse
import binascii
from collections.abc import Iterator

import numpy as np
import soundfile
from gnuradio import adapteq, blocks, fec, gr

ROWS = 40
#: The code's generators, 133 and 171 octal, with their bits reversed as gr-fec has them.
GENERATORS = [0o155, 0o117]
MEMORY = 6


def deinterleave(soft_bits: np.ndarray, is_double: bool) -> np.ndarray:
    """The transmitter fills columns in steps of 9 rows, and reads them along a slant."""
    columns, on_air = len(soft_bits) // ROWS, np.arange(len(soft_bits))
    table = np.zeros((ROWS, columns))
    table[on_air % ROWS, (on_air // ROWS - (23 if is_double else 17) * on_air) % columns] = (
        soft_bits
    )
    return table[9 * np.arange(ROWS) % ROWS].T.ravel()


def viterbi(soft_bits: np.ndarray) -> bytes:
    """The code has no tail, so erasures stand in for one."""
    count = len(soft_bits) // 2 + MEMORY
    decoder = fec.cc_decoder.make(count, MEMORY + 1, 2, GENERATORS, 0, -1, fec.CC_TERMINATED, False)
    # The decoder takes bytes, with 128 for a bit that is not known.
    scaled = 128 + 40 * soft_bits / (np.mean(abs(soft_bits)) + 1e-9)
    levels = np.pad(np.clip(scaled.round(), 0, 255), (0, 4 * MEMORY), constant_values=128)
    graph, sink = gr.top_block(), blocks.vector_sink_b()
    graph.connect(
        blocks.vector_source_b(levels.astype(int).tolist()), fec.decoder(decoder, 1, 1), sink
    )
    graph.run()
    return np.packbits(sink.data()[:-MEMORY], bitorder="little").tobytes()


def decode(burst: adapteq.Burst) -> bytes:
    rate, slots = burst.frame.name.split("-")
    coded = deinterleave(burst.soft_bits, slots == "double")
    return viterbi(coded.reshape(-1, 2).sum(axis=1) if rate == "300" else coded)


def crc_passes(unit: bytes) -> bool:
    """X.25 sends its bits low first, and a good unit leaves a fixed remainder."""
    mirrored = np.packbits(np.unpackbits(np.frombuffer(unit, np.uint8)), bitorder="little")
    return len(unit) > 2 and binascii.crc_hqx(mirrored.tobytes(), 0xFFFF) == 0x1D0F


def units(data: bytes) -> Iterator[bytes]:
    """Yield the header, and then the frames (LPDUs) that it lists. Each ends in its CRC."""
    data += bytes(200)  # so that a damaged header cannot point outside
    is_squitter, is_from_aircraft, sizes = not data[0] & 1, data[0] & 2, []
    if is_squitter:
        end = 64
    elif is_from_aircraft:
        end = 6 + (data[0] >> 2 & 15)
        sizes += data[6:end]
    else:
        end = 2
        for _aircraft in range((data[0] >> 4 & 7) + 1):
            count = data[end + 1] >> 4
            sizes += data[end + 2 :][:count]
            end += 2 + count
    for length in [end + 2, *(size + 1 for size in sizes)]:
        unit, data = data[:length], data[length:]
        yield unit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", help="mono audio, or I and Q as left and right")
    with soundfile.SoundFile(parser.parse_args().recording) as file:
        pieces = (x @ [1, 1j] if x.ndim == 2 else x for x in file.blocks(2**16))
        for burst in adapteq.receive(pieces, file.samplerate, "hfdl"):
            print(f"{burst.start:.3f} s, {burst.frequency:.0f} Hz, {burst.frame.name}")
            for unit in units(decode(burst)):
                print("  CRC good" if crc_passes(unit) else "  CRC bad ", unit.hex())


if __name__ == "__main__":
    main()
