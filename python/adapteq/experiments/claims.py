"""What Kim and Kwon (2023) claim, and the test that a measurement must pass for each claim."""

from collections.abc import Callable
from dataclasses import dataclass

from .learning import DENSITY_POINTS, FULL_RULES, Results, steady

TOLERANCES = (
    "A level holds within 1 dB, a count or variance within 25%, a stated gap or ratio at 75% of"
    " it or more, and a stated inequality as it stands."
)
KERNEL_RULES = ("SMZEP", "SMEE")
CENTRE_VARIANCES, MODIFIED_ERROR_VARIANCES = (0.0025, 0.015), (0.017, 0.042)


@dataclass(frozen=True)
class Claim:
    text: str
    paper: str
    measure: Callable[[Results], float]
    holds: Callable[[float], bool]
    style: str = ".1f"


def _level(rule: str, paper: float) -> Claim:
    return Claim(
        f"{rule} steady MSE (dB)",
        f"{paper}",
        lambda results: results["H1", rule].steady_db,
        lambda value: abs(value - paper) <= 1,
        ".2f",
    )


def _gap(channel: str) -> Callable[[Results], float]:
    return lambda results: results[channel, "SMEE"].steady_db - results[channel, "SMZEP"].steady_db


def _pair(
    quantity: str,
    measure: Callable[[Results, str], float],
    paper: tuple[float, float],
    ratio: float,
    style: str,
) -> list[Claim]:
    """Return the claims on a quantity for SMZEP, for SMEE, and on their ratio."""

    def single(rule: str, stated: float) -> Claim:
        return Claim(
            f"{rule} {quantity}",
            f"{stated}",
            lambda results: measure(results, rule),
            lambda value: abs(value / stated - 1) <= 0.25,
            style,
        )

    return [
        *map(single, KERNEL_RULES, paper),
        Claim(
            f"SMEE / SMZEP {quantity}",
            f"{ratio}",
            lambda results: measure(results, "SMEE") / measure(results, "SMZEP"),
            lambda value: value >= 0.75 * ratio,
        ),
    ]


def _narrower(channel: str) -> Claim:
    zero = len(DENSITY_POINTS) // 2
    return Claim(
        f"SMZEP / SMEE error density at 0, {channel}",
        "> 1",
        lambda results: (
            results[channel, "SMZEP"].density[zero] / results[channel, "SMEE"].density[zero]
        ),
        lambda value: value > 1,
        ".2f",
    )


def _both_below(channel: str) -> Claim:
    return Claim(
        f"the worse of the two, {channel} (dB)",
        "< -23",
        lambda results: max(results[channel, rule].steady_db for rule in KERNEL_RULES),
        lambda value: value < -23,
        ".2f",
    )


CLAIMS = (
    _level("SMZEP", -26),
    _level("SMEE", -25),
    _both_below("H1"),
    _both_below("H2"),
    Claim("SMZEP below SMEE (dB)", "1", _gap("H1"), lambda value: value >= 0.75),
    Claim("SMZEP below SMEE, H2 (dB)", "> 0", _gap("H2"), lambda value: value > 0),
    _level("LMS", -16),
    *_pair(
        "symbols to converge",
        lambda results, rule: results["H1", rule].convergence,
        (1200, 2000),
        2,
        ".0f",
    ),
    _narrower("H1"),
    _narrower("H2"),
    *_pair(
        "centre-weight variance",
        lambda results, rule: steady(results["H1", rule].centre_variance),
        CENTRE_VARIANCES,
        6,
        ".2g",
    ),
    *_pair(
        "modified-error variance",
        lambda results, rule: steady(results["H1", rule].modified_error_variance),
        MODIFIED_ERROR_VARIANCES,
        2,
        ".2g",
    ),
    Claim(
        "SMEE less full MEE (dB)",
        "0",
        lambda results: (
            results["H1", "SMEE"].steady_db - results["H1", FULL_RULES["SMEE"]].steady_db
        ),
        lambda value: abs(value) <= 1,
    ),
)
