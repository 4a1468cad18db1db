"""What the tests of the adaptive equalizers share. A newly registered rule joins them all."""

import numpy as np
import pytest
from gnuradio import adapteq
from gnuradio.adapteq import links, metrics

RULES = [
    name.removesuffix("_equalizer_ff")
    for name, make in vars(adapteq).items()
    if name.endswith("_equalizer_ff") and not isinstance(make, type)
]
every_rule = pytest.mark.parametrize("rule", RULES)
both_types = pytest.mark.parametrize("points", [links.PAM4, links.QPSK], ids=["real", "complex"])


def make_block(rule, points=links.PAM4, **arguments):
    name = f"{rule}_equalizer_{'cc' if np.iscomplexobj(points) else 'ff'}"
    return getattr(adapteq, name)(constellation=points, **arguments)


def given_sizes(rule, step_size=None):
    """By default, a step that trains on a clean link of unit gain within 1000 symbols."""
    step_size = step_size or (0.005 if rule in ("lms", "rmc") else 0.02)
    return {"step_size": step_size} | ({} if rule == "lms" else {"kernel_size": 0.8})


def clean_link(num_symbols, points=links.PAM4, seed=0, **arguments):
    return links.paper_link(num_symbols, seed, constellation=points, impulse_rate=0, **arguments)


def equalize_link(link, rule, training=1000, samples=None, **arguments):
    return adapteq.equalize(
        link.samples if samples is None else samples,
        rule,
        sps=link.sps,
        constellation=link.constellation,
        training_sequence=link.symbols[:training],
        **arguments,
    )


def error_rate(result, link, part):
    return metrics.symbol_error_rate(result.symbols[part], link.symbols[part], link.constellation)


def with_carrier(samples, cycles_a_sample):
    turn = np.exp(2j * np.pi * cycles_a_sample * np.arange(len(samples)))
    return (samples * turn).astype(np.complex64)
