"""Static links for the tests of the iterative equalizer."""

from types import SimpleNamespace

import numpy as np
from gnuradio import adapteq

MILD = (1, 0.4, -0.2)


def gaussian(rng, count, is_complex=True):
    return rng.normal(size=(count, 2)) @ [1, 1j] / 2**0.5 if is_complex else rng.normal(size=count)


def static_link(name, snr_db, count=4000, training=200, channel=MILD, sps=1, seed=0, change=None):
    """Several samples a symbol are behind a matched filter. `change` edits the symbols."""
    rng, points = np.random.default_rng(seed), np.asarray(adapteq.constellation(name))
    points = points.real if name.endswith("pam") else points.astype(complex)
    symbols = rng.choice(points, count)
    if change:
        change(symbols)
    pulse = adapteq.links.root_raised_cosine(sps) if sps > 1 else [1]
    x = np.convolve(symbols, channel / np.linalg.norm(channel))[:count]
    x = np.convolve(np.kron(x, np.eye(sps)[0]), pulse, "same")
    x += np.std(points) * 10 ** (-snr_db / 20) * gaussian(rng, len(x), np.iscomplexobj(points))
    arguments = {"constellation": points, "training_sequence": symbols[:training], "sps": sps}
    samples = np.convolve(x, pulse, "same").astype("c8" if np.iscomplexobj(x) else "f4")
    return SimpleNamespace(samples=samples, symbols=symbols, arguments=arguments, rng=rng)


def receive(link, samples=None, **more):
    """Return the result, with `.variance` and whether each decision is `.wrong`."""
    samples = link.samples if samples is None else samples
    result = adapteq.equalize(samples, "iterative", outputs=["variance"], **link.arguments | more)
    points = link.arguments["constellation"]
    return SimpleNamespace(
        symbols=result.symbols,
        variance=result.outputs["variance"],
        wrong=adapteq.metrics.symbol_errors(result.symbols, link.symbols, points),
        equalizer=result.equalizer,
        status=result.equalizer.status(),
    )
