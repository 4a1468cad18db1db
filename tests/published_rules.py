"""The published equations, written out apart from both the kernel and the prototype."""

import numpy as np


def gaussian(error, sigma):
    return np.exp(-(abs(error) ** 2) / (2 * sigma**2)) / (sigma * np.sqrt(2 * np.pi))


def change_of_taps(rule, errors, lines, mu, sigma):
    """Errors and lines are newest first."""
    n = len(errors)
    if rule == "lms":
        return 2 * mu * errors[0] * lines[0].conj()
    if rule == "smzep":
        terms = (
            e * gaussian(e, sigma) * line.conj() for e, line in zip(errors, lines, strict=True)
        )
        return mu / (n * sigma**2) * sum(terms)
    terms = (
        (errors[i] - errors[j])
        * gaussian(errors[i] - errors[j], sigma)
        * (lines[i] - lines[j]).conj()
        for i in range(n)
        for j in range(n)
    )
    return 2 * mu / (n * sigma) ** 2 * sum(terms)


def run_published(
    rule, x, symbols, *, num_taps, delay, mu, sigma=None, window=2, sps=1, decide=None
):
    """Train on `symbols`; with `decide`, go on from decisions at a tenth of the step."""
    padded = np.concatenate([np.zeros(num_taps - 1), x])
    taps = np.zeros(num_taps, padded.dtype)
    errors, lines = [0.0] * window, [taps.copy()] * window
    outputs = []
    for k in range(-(-len(x) // sps)):
        line = padded[k * sps : k * sps + num_taps][::-1]
        outputs.append(taps @ line)
        if k - delay < len(symbols):
            desired, step = (symbols[k - delay] if k >= delay else 0), mu
        else:
            desired, step = decide(outputs[-1]), mu / 10
        errors, lines = [desired - outputs[-1], *errors[:-1]], [line, *lines[:-1]]
        taps = taps + change_of_taps(rule, errors, lines, step, sigma)
    return np.array(outputs), taps
