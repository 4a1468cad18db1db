"""Simulated channels and noise."""
