"""Soft bits from equalized symbols."""
