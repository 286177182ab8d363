"""The tables service."""
