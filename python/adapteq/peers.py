"""GNU Radio's own receivers, set up for comparison with ours.

Each `*_block` function returns a stock block. The others run one over an array, and return
estimates of which item k belongs to symbol k.
"""

import itertools
from collections.abc import Sequence

import numpy as np
import pmt
from gnuradio import blocks, digital, fec, gr, trellis
from numpy.typing import ArrayLike, NDArray

TRAINING_TAG = "training"
_POLYNOMIALS = [109, 79]
_SOURCES = {"u": blocks.vector_source_b, "f": blocks.vector_source_f, "c": blocks.vector_source_c}


def stock_equalizer_block(
    constellation: ArrayLike,
    training: ArrayLike,
    step_size: float,
    *,
    rule: str = "nlms",
    num_taps: int = 11,
    sps: int = 1,
    adapt_after_training: bool = True,
) -> gr.basic_block:
    """Return `digital.linear_equalizer` with "lms" or "nlms". It is complex, and needs a tag."""
    points = _stock_constellation(constellation)
    make_rule = {"lms": digital.adaptive_algorithm_lms, "nlms": digital.adaptive_algorithm_nlms}
    algorithm = make_rule[rule](points, step_size).base()
    return digital.linear_equalizer(
        num_taps, sps, algorithm, adapt_after_training, _complex_list(training), TRAINING_TAG
    )


def stock_equalize(
    samples: NDArray, block: gr.basic_block, delay: int, sps: int = 1
) -> NDArray[np.complex64]:
    """Run a `stock_equalizer_block`; training begins with the samples, `delay` symbols late."""
    count = len(samples) // sps
    # The block holds back a few samples at the end of a stream.
    padded = np.pad(samples, (0, (delay + len(block.taps())) * sps))
    tag = gr.tag_utils.python_to_tag((delay * sps, pmt.intern(TRAINING_TAG), pmt.PMT_T, pmt.PMT_F))
    outputs = _run(padded.astype(np.complex64), block, blocks.vector_sink_c(), [tag])
    return np.array(outputs[delay : delay + count], np.complex64)


def stock_soft_decoder_block(constellation: ArrayLike, precision: int = 6) -> gr.basic_block:
    """Return `constellation_soft_decoder_cf`, with a table of 2^precision steps on each axis."""
    points = _stock_constellation(constellation)
    points.gen_soft_dec_lut(precision)
    return digital.constellation_soft_decoder_cf(points.base())


def stock_soft_bits(symbols: NDArray, constellation: ArrayLike) -> NDArray:
    """Run a `stock_soft_decoder_block`."""
    # The block never returns from a NaN, which a diverged stock equalizer gives.
    symbols = np.where(np.abs(symbols) < 1e6, symbols, 0).astype(np.complex64)
    return np.array(_run(symbols, stock_soft_decoder_block(constellation), blocks.vector_sink_f()))


def blank(samples: NDArray, threshold: float) -> NDArray:
    """Zero the samples whose magnitude exceeds `threshold`, as a noise blanker does."""
    return np.where(np.abs(samples) > threshold, 0, samples).astype(samples.dtype)


def viterbi_block(
    channel: ArrayLike, constellation: ArrayLike, frame_length: int = 10_000
) -> gr.basic_block:
    """Return gr-trellis's detector for a known channel; it gives the points' indices as shorts."""
    taps, points = np.asarray(channel), np.asarray(constellation)
    # The machine's output number has the newest symbol as its most significant digit.
    table = np.array(list(itertools.product(points, repeat=len(taps)))) @ taps
    make = trellis.viterbi_combined_cs if np.iscomplexobj(table) else trellis.viterbi_combined_fs
    machine = trellis.fsm(len(points), len(taps))
    return make(machine, frame_length, -1, -1, 1, table.tolist(), digital.TRELLIS_EUCLIDEAN)


def viterbi_detect(samples: NDArray, channel: ArrayLike, constellation: ArrayLike) -> NDArray:
    """Run gr-trellis over the samples as one frame, which spares it errors at frame edges."""
    block = viterbi_block(channel, np.asarray(constellation, samples.dtype), len(samples))
    return np.asarray(constellation)[_run(samples, block, blocks.vector_sink_s())]


def convolutional_encode(frames: NDArray) -> NDArray[np.uint8]:
    """Encode each row of bits with the stock terminated code of rate 1/2 and length 7."""
    code = fec.cc_encoder_make(frames.shape[1], 7, 2, _POLYNOMIALS, 0, fec.CC_TERMINATED, False)
    encoder = fec.extended_encoder(code, threading=None, puncpat="11")
    bits = _run(frames.astype(np.uint8).ravel(), encoder, blocks.vector_sink_b())
    return np.array(bits, np.uint8)


def convolutional_decode(soft_bits: NDArray, frame_length: int) -> NDArray[np.uint8]:
    """Undo `convolutional_encode`, given values that are positive for 1."""
    code = fec.cc_decoder.make(frame_length, 7, 2, _POLYNOMIALS, 0, -1, fec.CC_TERMINATED, False)
    decoder = fec.extended_decoder(code, threading=None, puncpat="11")
    bits = _run(soft_bits.astype(np.float32).ravel(), decoder, blocks.vector_sink_b())
    return np.array(bits, np.uint8).reshape(-1, frame_length)


def _stock_constellation(points: ArrayLike) -> digital.constellation:
    unscaled = digital.constellation.NO_NORMALIZATION
    return digital.constellation_calcdist(_complex_list(points), [], 1, 1, unscaled)


def _complex_list(values: ArrayLike) -> list[complex]:
    return np.asarray(values, complex).tolist()


def _run(
    samples: NDArray, block: gr.basic_block, sink: gr.basic_block, tags: Sequence[gr.tag_t] = ()
) -> list:
    source = _SOURCES[samples.dtype.kind]
    graph = gr.top_block()
    graph.connect(source(samples.tolist(), False, 1, list(tags)), block, sink)
    graph.run()
    return sink.data()
