"""The neural equalizer on several links, beside a linear one: errors and calibration."""

import numpy as np
from gnuradio import adapteq
from gnuradio.adapteq import links, metrics
from gnuradio.adapteq.experiments.saturation import saturated_link
from gnuradio.adapteq.experiments.tables import print_table
from scipy.special import expit

TRAINED, SCORED, RUNS = 200_000, 200_000, 5
LINKS: dict[str, dict] = {
    "4-PAM": {},
    "4-PAM, noise 0.01": {"background_variance": 0.01},
    "4-PAM, 3% impulses of variance 10": {"impulse_rate": 0.03, "impulse_variance": 10},
    "intensities 0 to 0.9, noise 0.0002": {
        "constellation": [0, 0.3, 0.6, 0.9],
        "background_variance": 2e-4,
    },
    "8-PAM, noise 0.00003": {
        "constellation": np.arange(-7, 8, 2) / np.sqrt(21),
        "background_variance": 3e-5,
    },
    "16-QAM": {"constellation": links.QAM16},
    "8-PSK, noise 0.01": {
        "constellation": np.exp(2j * np.pi * np.arange(8) / 8),
        "background_variance": 0.01,
    },
}


def measure(link: links.Link) -> tuple[float, float, float, float]:
    """Return both symbol error rates, the bit errors made, and those the soft bits promised."""
    points, scored = link.constellation, slice(TRAINED, TRAINED + SCORED)
    known = {"constellation": points, "training_sequence": link.symbols[:TRAINED]}
    neural = adapteq.equalize(link.samples, "neural", outputs=["soft_bits"], **known)
    linear = adapteq.equalize(link.samples, "rmc", adapt_after_training=False, **known)
    sent, soft = link.symbols[scored], neural.outputs["soft_bits"][scored]
    bits = metrics.nearest_indices(sent, points)[:, None] >> np.arange(soft.shape[1])[::-1] & 1
    return (
        metrics.symbol_error_rate(linear.symbols[scored], sent, points),
        metrics.symbol_error_rate(neural.symbols[scored], sent, points),
        np.sum((soft > 0) != bits),
        expit(-abs(soft)).sum(),
    )


def main() -> None:
    rows = []
    for name, settings in LINKS.items():
        runs = [saturated_link(TRAINED + SCORED + 10, seed, **settings) for seed in range(RUNS)]
        linear, neural, made, promised = np.mean([measure(link) for link in runs], axis=0)
        rows.append((name, f"{linear:.3%}", f"{neural:.3%}", f"{made / promised:.2f}"))
    print_table(("link", "RMC", "neural", "bit errors / promised"), rows)


if __name__ == "__main__":
    main()
