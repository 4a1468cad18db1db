"""QPSK bursts behind the stock matched filter and corr_est_cc, for docs/results/bursts.md.

The equalizers all get the same samples and tags from one run of each front end.
"""

import argparse
from dataclasses import dataclass
from functools import partial

import numpy as np
import pmt
from gnuradio import adapteq, analog, blocks, digital, filter, gr
from gnuradio.adapteq import links, metrics, peers
from gnuradio.adapteq.experiments.tables import print_table

NUM_TAPS = 15
BURSTS_PER_SEED = 20
LOST = 0.1  # a burst with a higher symbol error rate counts as lost
AGC_LENGTH = 32
PULSE = links.root_raised_cosine()
STOCK_STEPS = {
    "lms": (0.002, 0.004, 0.007, 0.012, 0.02, 0.03, 0.05),
    "nlms": (0.1, 0.2, 0.3, 0.5),
}
FRONT_ENDS = {
    "true starts": {"threshold": None, "agc": False},
    "`corr_est_cc`": {"threshold": 0.9999999, "agc": False},
    "AGC, `corr_est_cc`": {},
    "suppressor, AGC, `corr_est_cc`": {"suppress": True},
}


@dataclass
class Received:
    """A front end's samples and (offset, value) tags, with its delay removed."""

    link: links.BurstLink
    samples: np.ndarray
    tags: list[tuple[int, pmt.pmt_base]]


def run_chain(samples, chain, tags=()):
    """Return the sink behind the blocks, which get enough zeros to push every sample out."""
    key = pmt.intern(peers.TRAINING_TAG)
    tags = [gr.tag_utils.python_to_tag((offset, key, value, pmt.PMT_F)) for offset, value in tags]
    graph, sink = gr.top_block(), blocks.vector_sink_c()
    graph.connect(blocks.vector_source_c(np.pad(samples, (0, 4000)), tags=tags), *chain, sink)
    graph.run()
    return sink


def front_end(link, suppress=False, agc=True, threshold=0.3):
    """Filter the link and find its bursts. Without AGC only a dynamic threshold can work."""
    chain, delay = [filter.fir_filter_ccf(1, PULSE)], len(PULSE) // 2
    if suppress:
        chain.insert(0, adapteq.impulse_suppressor_cc())
        delay += chain[0].delay()
    if agc:
        chain.append(analog.feedforward_agc_cc(AGC_LENGTH, 1.6))
        delay += AGC_LENGTH - 1
    if threshold:
        template = np.convolve(np.kron(link.preamble, [1, 0]), np.convolve(PULSE, PULSE), "same")
        method = digital.THRESHOLD_ABSOLUTE if agc else digital.THRESHOLD_DYNAMIC
        chain.append(digital.corr_est_cc(template, 2, 1, threshold, method))
        delay += len(template)
    sink = run_chain(link.samples, chain)
    found = [tag for tag in sink.tags() if str(tag.key) == "corr_est" and tag.offset >= delay]
    tags = [(tag.offset - delay, tag.value) for tag in found]
    if not threshold:
        tags = [(start, pmt.PMT_T) for start in link.starts]
    return Received(link, np.array(sink.data(), np.complex64)[delay:], tags)


def error_rates(received, equalizer, mark_delay=0):
    """Return each payload's symbol error rate. It is scored where it was sent, tagged or not."""
    link = received.link
    tags = [(offset + mark_delay, value) for offset, value in received.tags]
    output = np.array(run_chain(received.samples, [equalizer], tags).data())[NUM_TAPS // 4 :]
    payload = np.arange(link.preamble_length, link.symbols.shape[1])
    return [
        metrics.symbol_error_rate(output[start // 2 + payload], sent[payload], link.constellation)
        for start, sent in zip(link.starts, link.symbols, strict=True)
    ]


def ours(received, rule="smzep"):
    make = getattr(adapteq, f"{rule}_equalizer_cc")
    equalizer = make(NUM_TAPS, 2, links.QPSK, received.link.preamble, peers.TRAINING_TAG)
    return error_rates(received, equalizer)


def our_algorithm(received):
    algorithm = adapteq.adaptive_algorithm_smzep().base()
    preamble = received.link.preamble
    equalizer = digital.linear_equalizer(NUM_TAPS, 2, algorithm, True, preamble, peers.TRAINING_TAG)
    return error_rates(received, equalizer, mark_delay=NUM_TAPS // 2)


def stock(received, rule, step):
    equalizer = peers.stock_equalizer_block(
        links.QPSK, received.link.preamble, step, rule=rule, num_taps=NUM_TAPS, sps=2
    )
    return error_rates(received, equalizer, mark_delay=NUM_TAPS // 2)


def score(runs, receiver):
    """Return the bursts lost and the mean symbol error rate."""
    rates = np.concatenate([receiver(received) for received in runs])
    return int(np.sum(rates > LOST)), float(rates.mean())


def best_stock(runs, rule):
    """Return the score and the step with the fewest lost bursts, chosen on the scored runs."""
    return min((score(runs, partial(stock, rule=rule, step=s)), s) for s in STOCK_STEPS[rule])


def rows(num_seeds, impulse_rate):
    bursts = partial(links.qpsk_bursts, BURSTS_PER_SEED, matched=False, impulse_rate=impulse_rate)
    for name, options in FRONT_ENDS.items():
        runs = [front_end(bursts(seed), **options) for seed in range(100, 100 + num_seeds)]
        cells = [name, str(sum(len(received.tags) for received in runs))]
        for receiver in (ours, partial(ours, rule="rmc"), our_algorithm):
            cells.append("{}, {:.2g}".format(*score(runs, receiver)))
        for rule in STOCK_STEPS:
            (lost, rate), step = best_stock(runs, rule)
            cells.append(f"{lost}, {rate:.2g} (step {step})")
        yield cells


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--impulse-rates", type=float, nargs="+", default=[0.002, 0.02])
    arguments = parser.parse_args()
    header = ("front end", "tags", "SMZEP", "RMC", "SMZEP object", "stock LMS", "stock NLMS")
    for rate in arguments.impulse_rates:
        print(f"Impulse rate {rate}, {arguments.seeds * BURSTS_PER_SEED} bursts: lost, SER\n")
        print_table(header, rows(arguments.seeds, rate), markdown=True)
