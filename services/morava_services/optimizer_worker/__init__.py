"""The optimizer's worker service."""
