"""The sequence detector."""
