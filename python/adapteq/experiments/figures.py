"""The figures of both papers, by file name."""

from collections.abc import Callable, Iterable

import numpy as np

from .. import metrics, nce
from ..sample_streams import NoiseSource
from . import wrong_saturation
from .charts import Chart, Panel
from .claims import CENTRE_VARIANCES, KERNEL_RULES, MODIFIED_ERROR_VARIANCES
from .learning import CHANNELS, DENSITY_POINTS, FULL_WINDOW, TIMES, Curves, Results, Setup

MSE_LABEL = "impulse-free MSE (dB)"


def kim_kwon_figures(results: dict[Setup, Results], seed: int) -> dict[str, Chart]:
    """Return Figures 2 to 6 and the full rules, with a column for each set-up."""

    def row(
        channel: str,
        rules: Iterable[str],
        values: Callable[[Curves], np.ndarray],
        x: np.ndarray = TIMES,
        levels: dict[str, float] | None = None,
        **settings: object,
    ) -> list[Panel]:
        return [
            Panel(
                f"{channel}, {setup.name}",
                x,
                {rule: values(curves[channel, rule]) for rule in rules},
                levels or {},
                settings,
            )
            for setup, curves in results.items()
        ]

    def learning(channel: str, *rules: str) -> list[Panel]:
        bound = {"Wiener bound": metrics.wiener_bound_db(CHANNELS[channel])}
        return row(
            channel, rules, lambda curves: metrics.decibels(curves.mse), levels=bound, ylim=(-29, 9)
        )

    def variance(title: str, values: Callable[[Curves], np.ndarray], *paper: float) -> Chart:
        stated = {f"the paper's {r}": level for r, level in zip(KERNEL_RULES, paper, strict=True)}
        panels = row("H1", KERNEL_RULES, values, levels=stated, yscale="log")
        return Chart(title, "symbols", "variance", [panels])

    noise = Panel("", np.arange(1000), {"noise": NoiseSource(seed=seed).generate(1000)})
    rules = (*KERNEL_RULES, "LMS", "self-tuned SMZEP")
    densities = [
        row(h, KERNEL_RULES, lambda curves: curves.density, DENSITY_POINTS) for h in CHANNELS
    ]
    return {
        "figure2_noise": Chart("Figure 2: impulsive noise", "sample", "amplitude", [[noise]]),
        "figure3_learning_curves": Chart(
            "Figure 3: learning curves",
            "symbols",
            MSE_LABEL,
            [learning(h, *rules) for h in CHANNELS],
        ),
        "figure4_error_density": Chart(
            "Figure 4: error density", "symbol minus output", "density", densities
        ),
        "figure5_centre_weight": variance(
            "Figure 5: the centre weight", lambda curves: curves.centre_variance, *CENTRE_VARIANCES
        ),
        "figure6_modified_error": variance(
            "Figure 6: the modified error",
            lambda curves: curves.modified_error_variance,
            *MODIFIED_ERROR_VARIANCES,
        ),
        "simplified_and_full": Chart(
            f"The simplified rules, and the full ones over {FULL_WINDOW} errors",
            "symbols",
            MSE_LABEL,
            [learning("H1", *KERNEL_RULES, "MZEP", "MEE")],
        ),
    }


def oh_figures(recoveries: dict[str, np.ndarray]) -> dict[str, Chart]:
    """Return the divergences, and what each loss does to a wrongly saturated output."""
    q = np.linspace(0.005, 0.995, 199)

    def divergences(p: float, literal: bool) -> Panel:
        orders = wrong_saturation.DIVERGENCE_ORDERS
        lines = {f"n = {n}": nce.divergence(p, q, n, literal=literal) for n in orders}
        return Panel(f"{'literal' if literal else 'non-negative'} form, p = {p}", q, lines)

    deltas = {
        name: wrong_saturation.output_delta(q, n) for name, n in wrong_saturation.ORDERS.items()
    }
    steps = np.unique(np.geomspace(1, wrong_saturation.NUM_STEPS - 1, 300).astype(int))
    outputs = {name: values[steps] for name, values in recoveries.items()}
    return {
        "nce_divergences": Chart(
            "Divergences of order n",
            "q",
            "divergence (nats)",
            [[divergences(p, literal) for p in (0.2, 0.5, 0.8)] for literal in (False, True)],
        ),
        "nce_output_delta": Chart(
            "Output delta for the target 1: MSE's vanishes at the wrong end too",
            "output",
            "delta",
            [[Panel("", q, deltas)]],
        ),
        "nce_wrong_saturation": Chart(
            "A wrongly saturated output under gradient descent towards the target 1",
            "steps",
            "output",
            [[Panel("", steps, outputs, settings={"xscale": "log"})]],
        ),
    }
