"""The version, available even when the package is not installed."""

__version__ = "1.0.0"
