"""Each algorithm in readable float64 NumPy: the specification of its C++ kernel."""

from . import neural as neural
from .adaptive import Rule as Rule
from .adaptive import register_rule as register_rule
from .block import equalizer_block as equalizer_block
from .channel import Channel as Channel
from .mlse import SequenceDetector as SequenceDetector
from .noise import NoiseSource as NoiseSource
from .registry import Equalizer as Equalizer
from .registry import register as register
from .suppressor import Suppressor as Suppressor
