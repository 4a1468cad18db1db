"""What Kim and Kwon (2023) claim, and the test that a measurement must pass for each claim."""

from collections.abc import Iterator
from typing import NamedTuple

from .learning import CHANNELS, DENSITY_POINTS, FULL_RULES, Results, steady

TOLERANCES = (
    "A level holds within 1 dB, a count or variance within 25%, a stated gap or ratio at 75% of"
    " it or more, and a stated inequality as it stands."
)
KERNEL_RULES = ("SMZEP", "SMEE")
CENTRE_VARIANCES, MODIFIED_ERROR_VARIANCES = (0.0025, 0.015), (0.017, 0.042)


class Claim(NamedTuple):
    text: str
    paper: object
    measured: float
    holds: bool
    style: str = ".2f"


def check(results: Results) -> Iterator[Claim]:
    """Yield each claim with its measurement, on H1 unless the text says otherwise."""

    def level(rule: str, stated: float) -> Claim:
        value = results["H1", rule].steady_db
        return Claim(f"{rule} steady MSE (dB)", stated, value, abs(value - stated) <= 1)

    def gap(channel: str, upper: str, lower: str) -> float:
        return results[channel, upper].steady_db - results[channel, lower].steady_db

    def pair(
        quantity: str, values: list[float], paper: tuple[float, float], ratio: float, style: str
    ) -> Iterator[Claim]:
        for rule, value, stated in zip(KERNEL_RULES, values, paper, strict=True):
            yield Claim(f"{rule} {quantity}", stated, value, abs(value / stated - 1) <= 0.25, style)
        value = values[1] / values[0]
        yield Claim(f"SMEE / SMZEP {quantity}", ratio, value, value >= 0.75 * ratio, ".1f")

    yield from (level("SMZEP", -26), level("SMEE", -25))
    for channel in CHANNELS:
        worse = max(results[channel, rule].steady_db for rule in KERNEL_RULES)
        yield Claim(f"the worse of the two, {channel} (dB)", "< -23", worse, worse < -23)
    on_h1, on_h2 = (gap(channel, "SMEE", "SMZEP") for channel in CHANNELS)
    yield Claim("SMZEP below SMEE (dB)", 1, on_h1, on_h1 >= 0.75, ".1f")
    yield Claim("SMZEP below SMEE, H2 (dB)", "> 0", on_h2, on_h2 > 0, ".1f")
    yield level("LMS", -16)
    both = [results["H1", rule] for rule in KERNEL_RULES]
    yield from pair("symbols to converge", [c.convergence for c in both], (1200, 2000), 2, ".0f")
    for channel in CHANNELS:
        smzep, smee = (results[channel, r].density[len(DENSITY_POINTS) // 2] for r in KERNEL_RULES)
        text = f"SMZEP / SMEE error density at 0, {channel}"
        yield Claim(text, "> 1", smzep / smee, smzep > smee)
    centre = [steady(curves.centre_variance) for curves in both]
    yield from pair("centre-weight variance", centre, CENTRE_VARIANCES, 6, ".2g")
    modified = [steady(curves.modified_error_variance) for curves in both]
    yield from pair("modified-error variance", modified, MODIFIED_ERROR_VARIANCES, 2, ".2g")
    loss = gap("H1", "SMEE", FULL_RULES["SMEE"])
    yield Claim("SMEE less full MEE (dB)", 0, loss, abs(loss) <= 1, ".1f")
