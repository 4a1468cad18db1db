"""The SMZEP, SMEE, LMS and RMC equalizers."""

from functools import partial

from ..registry import register
from .equalizer import AdaptiveEqualizer
from .rules import Lms, Rmc, Rule, Smee, Smzep


def register_rule(name: str, rule: Rule) -> None:
    """Make `prototype.Equalizer(name)` and `prototype.equalizer_block(name)` run this rule."""
    register(name, partial(AdaptiveEqualizer, rule))


register_rule("smzep", Smzep())
register_rule("smee", Smee())
register_rule("lms", Lms())
register_rule("rmc", Rmc())
