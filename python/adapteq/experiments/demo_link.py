"""The link of Kim and Kwon as a flowgraph, with the module's equalizers side by side."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gnuradio import blocks, gr

from .. import _native, links, metrics
from .learning import DELAY, KERNEL_SIZE, NUM_TAPS, PAPER_STEP

TRAINING_LENGTH, RUN_LENGTH, INTERVAL = 1000, 20_000, 5
UNEQUALIZED, DETECTOR = "no equalizer", "sequence detector"
LINEAR: dict[str, tuple[Any, dict[str, float]]] = {
    "SMZEP, the paper's settings": (
        _native.smzep_equalizer_ff,
        {"step_size": PAPER_STEP, "kernel_size": KERNEL_SIZE},
    ),
    "LMS, step 0.0002": (_native.lms_equalizer_ff, {"step_size": 0.0002}),
    "SMZEP, self-tuned": (_native.smzep_equalizer_ff, {}),
    "SMEE, self-tuned": (_native.smee_equalizer_ff, {}),
    "LMS, self-tuned": (_native.lms_equalizer_ff, {}),
    "RMC, self-tuned": (_native.rmc_equalizer_ff, {}),
}


@dataclass(frozen=True)
class Run:
    symbol_errors: dict[str, np.ndarray]
    """Which of the symbols after training each receiver got wrong."""
    mse: dict[str, np.ndarray]
    """The impulse-free MSE of each linear equalizer, every `INTERVAL` symbols."""


def run_flowgraph(channel: tuple[float, ...], impulse_rate: float, seed: int) -> Run:
    """Send `RUN_LENGTH` symbols, of which the receivers know the first `TRAINING_LENGTH`."""
    # The extra symbols push the last ones through the receivers' delays.
    sent = np.random.default_rng(seed).choice(links.PAM4, RUN_LENGTH + 256)
    graph, received = gr.top_block(), blocks.add_ff()
    noise = _native.impulsive_noise_source_f(impulse_rate=impulse_rate, seed=seed)
    graph.connect(blocks.vector_source_f(sent.tolist()), _native.fir_channel_ff(channel), received)
    graph.connect(noise, (received, 1))

    known: dict[str, Any] = {
        "constellation": links.PAM4,
        "training_sequence": sent[:TRAINING_LENGTH],
    }
    strongest = int(np.argmax(channel))
    receivers = {UNEQUALIZED: (blocks.multiply_const_ff(1 / channel[strongest]), strongest)}
    tap_sinks = {}
    for name, (make, settings) in LINEAR.items():
        equalizer = make(num_taps=NUM_TAPS, delay=DELAY, **known, **settings)
        receivers[name] = equalizer, DELAY
        tap_sinks[name] = blocks.vector_sink_f(NUM_TAPS)
        thinning = blocks.keep_one_in_n(NUM_TAPS * gr.sizeof_float, INTERVAL)
        graph.connect((equalizer, 1), blocks.null_sink(gr.sizeof_float))
        graph.connect((equalizer, 2), thinning, tap_sinks[name])
    detector = _native.mlse_equalizer_ff(channel_length=len(channel), **known)
    receivers[DETECTOR] = detector, detector.delay()
    sinks = {name: blocks.vector_sink_f() for name in receivers}
    for name, (receiver, _) in receivers.items():
        graph.connect(received, receiver, sinks[name])
    graph.run()

    payload = slice(TRAINING_LENGTH, RUN_LENGTH)
    errors = {
        name: metrics.symbol_errors(sinks[name].data()[delay:][payload], sent[payload], links.PAM4)
        for name, (_, delay) in receivers.items()
    }
    taps = {name: np.reshape(sink.data(), (-1, NUM_TAPS)) for name, sink in tap_sinks.items()}
    mse = {
        name: metrics.impulse_free_mse(rows[: RUN_LENGTH // INTERVAL], channel, DELAY)
        for name, rows in taps.items()
    }
    return Run(errors, mse)
