"""Each algorithm in readable float64 NumPy: the specification of its C++ kernel."""

from .adaptive import Rule as Rule
from .adaptive import register_rule as register_rule
from .block import equalizer_block as equalizer_block
from .channel.fading import fade as fade
from .channel.filter import Channel as Channel
from .channel.noise import NoiseSource as NoiseSource
from .demapper.demapper import Demapper as Demapper
from .iterative.kernel import IterativeKernel as IterativeKernel
from .mlse.kernel import SequenceDetector as SequenceDetector
from .neural.kernel import NeuralKernel as NeuralKernel
from .registry import Equalizer as Equalizer
from .registry import register as register
from .suppressor.repairer import Suppressor as Suppressor
