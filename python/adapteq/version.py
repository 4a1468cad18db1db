"""The release. A test holds it to pyproject.toml, from which the builds take it."""

__version__ = "0.1.0"
