"""Estimators, selection, validation and reliability."""
