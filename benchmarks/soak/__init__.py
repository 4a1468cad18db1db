"""Long runs of every block with faults mixed in; run them with scripts/soak."""
