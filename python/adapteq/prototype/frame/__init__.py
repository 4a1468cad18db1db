"""Frames, and the timing that all equalizers share."""
