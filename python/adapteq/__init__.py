"""Adaptive equalizers for channels with impulsive noise."""

from . import prototype as prototype
from ._native import *  # noqa: F403
from .array_api import Equalized as Equalized
from .array_api import Equalizer as Equalizer
from .array_api import equalize as equalize
