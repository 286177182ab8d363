"""The reliability service."""
