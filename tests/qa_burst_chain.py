"""QPSK bursts end to end, behind the stock matched filter, AGC and corr_est_cc."""

import runpy
from functools import partial
from types import SimpleNamespace

import pytest
from companion import ROOT
from gnuradio.adapteq import links

chain = SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks" / "bursts.py")))


def receive(seeds, impulse_rate=0.002, **options):
    bursts = partial(links.qpsk_bursts, 10, matched=False, impulse_rate=impulse_rate)
    return [chain.front_end(bursts(seed), **options) for seed in seeds]


@pytest.mark.parametrize(("suppress", "highest_rate"), [(False, 0.02), (True, 0.003)])
def test_each_burst_is_tagged_on_its_first_symbol_and_decodes(suppress, highest_rate):
    runs = receive(range(8), suppress=suppress)
    for received in runs:
        tags, starts = {offset for offset, _ in received.tags}, set(received.link.starts)
        # corr_est_cc also tags the next sample to a peak that lies on the edge of its buffer.
        assert starts <= tags <= {start + shift for start in starts for shift in (-1, 0, 1)}
    lost, rate = chain.score(runs, chain.ours)
    assert lost == 0 and rate < highest_rate


def test_smzep_is_as_good_as_the_stock_equalizer_at_its_best_step():
    runs = receive(range(2))
    (_, stock_rate), _ = chain.best_stock(runs, "lms")
    assert stock_rate < 0.02
    assert chain.score(runs, chain.ours)[1] < 1.1 * stock_rate


def test_only_the_stock_equalizer_loses_bursts_without_the_agc():
    runs = receive(range(2), agc=False, threshold=None)
    (stock_lost, _), _ = chain.best_stock(runs, "lms")
    assert chain.score(runs, chain.ours)[0] == 0 < stock_lost
