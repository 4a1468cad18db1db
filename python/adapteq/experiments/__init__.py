"""The experiments behind ``adapteq demo`` and ``adapteq reproduce``."""
