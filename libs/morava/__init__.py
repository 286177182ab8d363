"""Morava's science: plain functions on arrays. Research software, not a medical device."""

__version__ = "0.1.0"
