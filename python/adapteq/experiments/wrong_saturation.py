"""Oh's case for nCE: what each loss does to an output that is saturated at the wrong end."""

import numpy as np
from scipy.special import expit

from .. import nce

ORDERS = {"MSE": 0, "cross-entropy": 1, "nCE n=2": 2, "nCE n=4": 4}
DIVERGENCE_ORDERS = (1, 2, 4)
WRONG_LOGIT, STEP_SIZE, NUM_STEPS = -8.0, 0.5, 10_000


def output_delta(outputs: np.ndarray, order: int) -> np.ndarray:
    """Return the output delta for the target 1; order 0 stands for MSE."""
    return nce.output_delta(1, outputs, order) if order else outputs * (1 - outputs) ** 2


def recoveries() -> dict[str, np.ndarray]:
    """Return the output of one sigmoid before each step of descent towards the target 1."""
    outputs = {name: np.empty(NUM_STEPS) for name in ORDERS}
    for name, order in ORDERS.items():
        logit = WRONG_LOGIT
        for step in range(NUM_STEPS):
            outputs[name][step] = output = expit(logit)
            logit += STEP_SIZE * output_delta(output, order)
    return outputs
