"""Waveforms: what a transmitter sends, as objects, as files and as presets."""
