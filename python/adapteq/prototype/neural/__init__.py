"""The neural equalizer."""
