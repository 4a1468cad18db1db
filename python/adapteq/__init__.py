"""Adaptive equalizers for channels with impulsive noise."""

from . import criteria as criteria
from . import grc as grc
from . import links as links
from . import metrics as metrics
from . import nce as nce
from . import prototype as prototype
from ._native import *  # noqa: F403
from .array_api import Equalized as Equalized
from .array_api import Equalizer as Equalizer
from .array_api import equalize as equalize
from .constellations import constellation as constellation
from .frames import Data as Data
from .frames import Frame as Frame
from .frames import Known as Known
from .links import H1 as H1
from .links import H2 as H2
from .links import PAM4 as PAM4
from .links import QAM16 as QAM16
from .links import QPSK as QPSK
from .meter import error_rate_meter as error_rate_meter
from .receiving.block import receiver as receiver
from .receiving.burst import Burst as Burst
from .receiving.receiver import Receiver as Receiver
from .receiving.receiver import receive as receive
from .response_plot import responses as responses
from .rules import RULES as RULES
from .sample_streams import Channel as Channel
from .sample_streams import FadingChannel as FadingChannel
from .sample_streams import NoiseSource as NoiseSource
from .sample_streams import Suppressor as Suppressor
from .sample_streams import suppress as suppress
from .soft_bits import Demapper as Demapper
from .transmitter import transmit as transmit
from .version import __version__ as __version__
from .waveforms.files import load_waveform as load_waveform
from .waveforms.waveform import Waveform as Waveform
