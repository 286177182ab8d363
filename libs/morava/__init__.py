"""Morava's science: plain functions on arrays."""

__version__ = "0.1.0"

NOTICE = "Research software, not a medical device."
