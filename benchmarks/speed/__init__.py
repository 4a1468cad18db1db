"""The speed benchmark; run it with scripts/benchmark."""
