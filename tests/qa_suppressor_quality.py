"""The suppressor removes impulses, and leaves everything else alone."""

import numpy as np
import pytest
from gnuradio import adapteq, blocks, digital, gr
from gnuradio.adapteq import links, metrics
from scipy import signal


def gaussian(count, seed=0):
    source = adapteq.NoiseSource(np.complex64, impulse_rate=0, background_variance=1, seed=seed)
    return source.generate(count)


def ofdm(num_symbols=2000):
    """52 of 64 carriers, with a cyclic prefix and no window: the symbols' edges are steps."""
    carriers = np.zeros((num_symbols, 64), complex)
    carriers[:, np.r_[1:27, -26:0]] = np.random.default_rng(0).choice(
        links.QAM16, (num_symbols, 52)
    )
    symbols = np.fft.ifft(carriers) * 64 / 52**0.5
    return np.hstack([symbols[:, -16:], symbols]).ravel()


def stock_ofdm_packets(constant=None):
    """GNU Radio's transmitter, whose headers peak at more than 20 times the mean power."""
    payload = np.random.default_rng(0).integers(256, size=96 * 50).tolist()
    payload = payload if constant is None else [constant] * len(payload)
    sink, graph = blocks.vector_sink_c(), gr.top_block()
    graph.connect(
        blocks.vector_source_b(payload),
        blocks.stream_to_tagged_stream(1, 1, 96, "length"),
        digital.ofdm_tx(packet_length_tag_key="length"),
        sink,
    )
    graph.run()
    return np.array(sink.data())


def received_ofdm_pulses():
    """A constant payload makes each symbol a pulse. Here with echoes, an offset and noise."""
    x = np.convolve(stock_ofdm_packets(0), [0.8, 0.4j, -0.3, 0.1])
    return x * np.exp(0.01j * np.arange(len(x))) + 0.1 * x.std() * gaussian(len(x))


def short_packets():
    gate = np.tile(np.arange(777) < 48, 100)
    return gate * links.qpsk_link(len(gate) // 2, matched=False, impulse_rate=0).samples


CLEAN = {
    "qpsk": lambda: links.qpsk_link(50_000, matched=False, impulse_rate=0).samples,
    "bursts": lambda: links.qpsk_bursts(matched=False, impulse_rate=0, levels=(0.05, 30)).samples,
    "short packets": short_packets,
    "level steps": lambda: gaussian(100_000) * np.repeat(10 ** gaussian(200, 1).real, 500),
    "ofdm": ofdm,
    "real ofdm": lambda: ofdm().real,
    "stock ofdm": stock_ofdm_packets,
    "stock ofdm of zeros": lambda: stock_ofdm_packets(0),
    "stock ofdm of 0x55": lambda: stock_ofdm_packets(0x55),
    "received ofdm of zeros": received_ofdm_pulses,
    "white 4-pam": lambda: links.paper_link(100_000, channel=[1], impulse_rate=0).samples,
    "paper link": lambda: links.paper_link(100_000, impulse_rate=0).samples,
    "on-off keying": lambda: np.repeat(gaussian(10_000).real > 0, 8) + 0.02 * gaussian(80_000).real,
    "narrowband": lambda: signal.resample(gaussian(2000), 100_000),
}


@pytest.mark.parametrize("name", CLEAN)
def test_clean_signals_pass_unchanged(name):
    x = CLEAN[name]()
    x = x.astype(np.complex64 if np.iscomplexobj(x) else np.float32)
    # Gaussian samples are taken for impulses less than once in a million.
    assert np.sum(adapteq.suppress(x) != x) <= 1


def in_noise(x, snr_db, seed):
    """With white noise that is `snr_db` below the peak power."""
    noise = gaussian(len(x), seed) * abs(x).max() * 10 ** (-snr_db / 20)
    return x + noise if np.iscomplexobj(x) else x + 2**0.5 * noise.real


def damage(x):
    return np.sum(abs(adapteq.suppress(x) - x) ** 2) / np.sum(abs(x) ** 2)


def keyed(rng, width):
    return np.repeat(rng.random(30_000 // width) < 0.03, width) * 1.0


def position_modulated(rng, width):
    slots = np.eye(32)[rng.integers(32, size=100)].ravel()
    return signal.upfirdn(links.root_raised_cosine(width), slots, width)


def radar(rng, width):
    """Chirps from a fluctuating target, at staggered times if they are long."""
    chirp = np.exp(0.5j * np.arange(2 * width) ** 2 / width)
    gains = gaussian(40, int(rng.integers(1000)))
    return np.concatenate(
        [np.pad(g * chirp, (700 + (width > 4) * rng.integers(900), 0)) for g in gains]
    )


def packets(rng, width):
    """Six symbols each."""
    symbols = rng.choice(links.QPSK, (40, 6)).repeat(width, axis=1)
    return np.concatenate([np.pad(row, (rng.integers(100, 900), 0)) for row in symbols])


@pytest.mark.parametrize("make", [keyed, position_modulated, radar, packets])
@pytest.mark.parametrize("width", [2, 4, 9, 25])
@pytest.mark.parametrize("snr_db", [25, 50])
@pytest.mark.parametrize("is_complex", [False, True])
def test_sparse_pulses_are_left_alone(make, width, snr_db, is_complex):
    x = make(np.random.default_rng(width), width)
    x = x * np.exp(0.03j * np.arange(len(x))) if is_complex else x.real
    assert damage(in_noise(x, snr_db, seed=snr_db)) < 1e-3


@pytest.mark.parametrize("size", [64, 256, 2048])
@pytest.mark.parametrize("alphabet", [b"\0", b"etaoin shrdlu", b"0123456789,"])
def test_unscrambled_ofdm_is_left_alone(size, alphabet):
    used, count = 3 * size // 4, 60_000 // size
    text = np.random.default_rng(size).choice(list(alphabet), count * used // 4).astype(np.uint8)
    labels = np.unpackbits(text).reshape(count, used, 2) @ [2, 1]
    symbols = np.fft.ifft(
        np.roll(np.pad(links.QPSK[labels], [(0, 0), (0, size - used)]), -used // 2, 1)
    )
    assert damage(in_noise(np.hstack([symbols[:, -size // 8 :], symbols]).ravel(), 45, 1)) < 1e-3


@pytest.mark.parametrize(("make", "width", "rate"), [(keyed, 4, 0.002), (packets, 5, 0.02)])
def test_impulses_go_and_sparse_pulses_stay(make, width, rate):
    clean = in_noise(make(np.random.default_rng(1), width) + 0j, 25, 1).astype(np.complex64)
    source = adapteq.NoiseSource(np.complex64, impulse_rate=rate, background_variance=0)
    x = clean + source.generate(len(clean))
    y, on = adapteq.suppress(x), abs(clean) > 0.5
    assert metrics.mse_db(y, clean) < metrics.mse_db(x, clean) - 8
    assert np.mean((y != x)[on & (x == clean)]) < 0.1


def count_errors(x, symbols, points, num_taps, delay, known=slice(20, -20)):
    """The errors of a least-squares equalizer at 2 samples a symbol."""
    taps = metrics.least_squares_taps(x[:20_000], symbols, num_taps, delay, sps=2)
    estimates = metrics.apply_taps(x, taps, delay, sps=2)
    return metrics.symbol_errors(estimates, symbols, points)[known].sum()


def qpsk_errors(link, x):
    return count_errors(links.matched_filter(x), link.symbols, link.constellation, 15, 4)


@pytest.mark.parametrize(
    ("noise", "gain"),
    [
        ({"seed": 1}, 10),
        ({"seed": 2}, 10),
        ({"impulse_rate": 0.1}, 5),
        ({"impulse_variance": 3}, 5),
        ({"model": "alpha_stable", "alpha": 1.3, "scale": 0.05}, 2),
        ({"burst_length": 3}, 1.2),
    ],
)
def test_it_beats_the_best_blanker(noise, gain):
    link = links.qpsk_link(80_000, matched=False, **noise)
    x = link.samples
    blanker = min(qpsk_errors(link, x * (abs(x) < limit)) for limit in (1.4, 1.6, 1.8, 2.1))
    assert gain * qpsk_errors(link, adapteq.suppress(x)) < blanker


def spread_impulses(count, bandwidth, rate=0.003):
    """Impulses at any time between samples, behind a radio's decimating filter."""
    source = adapteq.NoiseSource(np.complex64, impulse_rate=rate / 8, background_variance=0)
    taps = 8 * signal.firwin(301, bandwidth / 8)
    return signal.resample_poly(source.generate(8 * count), 1, 8, window=taps)


@pytest.mark.parametrize(("bandwidth", "gain"), [(0.98, 2), (0.83, 2), (0.62, 1)])
def test_filtered_impulses_are_repaired_better_than_by_the_best_blanker(bandwidth, gain):
    link = links.qpsk_link(80_000, matched=False, impulse_rate=0)
    x = link.samples + spread_impulses(len(link.samples), bandwidth)
    blanker = min(qpsk_errors(link, x * (abs(x) < limit)) for limit in (1.4, 1.6, 1.8, 2.1))
    assert gain * qpsk_errors(link, adapteq.suppress(x)) < blanker


@pytest.mark.parametrize("part", [np.real, np.asarray])
def test_kernel_subtracts_the_same_filtered_impulses_as_the_prototype(simd_target, part):
    x = CLEAN["qpsk"]()[:8000] + 2 * spread_impulses(8000, 0.83, rate=0.006)
    x = part(x.astype(np.complex64)).copy()
    y, marks = adapteq.Suppressor(x.dtype).process_marked(x)
    expected, expected_marks = adapteq.prototype.Suppressor(x.dtype).process_marked(x)
    assert marks.sum() > 400
    assert np.array_equal(marks, expected_marks)
    np.testing.assert_allclose(y, expected, atol=5e-3)


def test_a_gaussian_signal_is_left_alone_soon_after_filtered_impulses_stop():
    x = CLEAN["ofdm"]().astype(np.complex64)
    x[:20_000] += 3 * spread_impulses(20_000, 0.9)
    changed = adapteq.suppress(x) != x
    assert changed[:20_000].sum() > 500
    assert not changed[50_000:].any()


def test_marks_find_the_impulses():
    link = links.qpsk_link(50_000, matched=False)
    suppressor = adapteq.Suppressor(np.complex64)
    marks = suppressor.process_marked(link.samples)[1][suppressor.delay() :]
    impulses = abs(link.samples - link.impulse_free)[: len(marks)]
    assert marks[impulses > 1].mean() > 0.995
    assert marks[impulses == 0].mean() < 5e-4


def test_impulses_in_bursts_of_any_level_are_repaired():
    link = links.qpsk_bursts(matched=False, impulse_rate=0.01)
    before = metrics.mse_db(link.samples, link.impulse_free)
    assert metrics.mse_db(adapteq.suppress(link.samples), link.impulse_free) < before - 20


def test_the_ends_of_bursts_do_not_stop_the_repair_of_rare_quiet_impulses():
    link = links.qpsk_bursts(60, matched=False)
    inside = np.add.outer(link.starts, np.arange(2 * link.symbols.shape[1]))
    clean = link.impulse_free[inside]
    level = np.mean(abs(clean) ** 2, axis=1, keepdims=True)
    before, after = (
        np.sum(abs(x[inside] - clean) ** 2 > 2 * level)
        for x in (link.samples, adapteq.suppress(link.samples))
    )
    assert after < 0.04 * before


@pytest.mark.parametrize("rate", [2e-4, 2e-3])
def test_rare_impulses_do_not_make_it_smooth_ofdm_edges(rate):
    clean = ofdm()
    x = clean + adapteq.NoiseSource(np.complex64, impulse_rate=rate).generate(len(clean))
    assert metrics.mse_db(adapteq.suppress(x), clean) < metrics.mse_db(x, clean) - 7


@pytest.mark.parametrize("period", [80, 1000])
@pytest.mark.parametrize("is_random", [False, True])
def test_periodic_impulses_are_repaired(period, is_random):
    clean = CLEAN["qpsk"]()
    x = clean.copy()
    x[::period] += 7 * (gaussian(len(x[::period])) if is_random else 1)
    assert metrics.mse_db(adapteq.suppress(x), clean) < metrics.mse_db(x, clean) - 20


def test_strong_impulses_among_the_signals_pulses_are_repaired():
    clean = received_ofdm_pulses().astype(np.complex64)
    x = clean.copy()
    x[5000::1777] += 300
    assert np.array_equal(adapteq.suppress(x) != x, x != clean)


@pytest.mark.parametrize("part", [np.real, np.asarray])
@pytest.mark.parametrize("make", [None, keyed, radar, packets])
def test_kernel_spares_the_same_pulses_as_the_prototype(simd_target, part, make):
    x = in_noise(make(np.random.default_rng(0), 3) + 0j, 18, 0) if make else received_ofdm_pulses()
    x = part(x[:8000].astype(np.complex64)).copy()
    x[[3000, 4321]] = np.nan, 500
    kernel, prototype = adapteq.Suppressor(x.dtype), adapteq.prototype.Suppressor(x.dtype)
    assert np.array_equal(kernel.process_marked(x)[1], prototype.process_marked(x)[1])


LONG_CAPTURES = ["pcie_nrz.rx.f32", "dstar_gmsk.rx.f32", "sat_bpsk_picsat.rx.cf32"]
SHORT_CAPTURES = [f"sat_fsk_{name}.rx.f32" for name in ("us01", "us04", "aalto1")]


@pytest.mark.parametrize("name", LONG_CAPTURES + SHORT_CAPTURES)
def test_captures_pass_unchanged(recording, name):
    x = recording(name)
    assert np.array_equal(adapteq.suppress(x), x)


@pytest.mark.parametrize("name", LONG_CAPTURES)
@pytest.mark.parametrize("gain", [0.03, 0.1, 0.3])
def test_shrimp_composites_get_no_worse(recording, name, gain):
    clean, symbols = recording(name), recording(name.replace(".rx.", ".sym."))
    shrimp = recording("shrimp_gr01_bb.cf32" if np.iscomplexobj(clean) else "shrimp_gr01.f32")
    stem = name.split(".")[0]
    known = slice(20, -20) if stem == "pcie_nrz" else recording(f"{stem}.known.u8") > 0
    x = clean + gain * np.resize(shrimp, len(clean))
    y = adapteq.suppress(x)
    before, after = (count_errors(v, symbols, [-1, 1], 21, 5, known) for v in (x, y))
    assert after <= before + np.sqrt(before)
    assert metrics.mse_db(y, clean) <= metrics.mse_db(x, clean) + 0.01
