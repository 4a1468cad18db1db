"""The iterative equalizer. lib/kernel/iterative/ has the same files, and explains each constant."""
