"""Plaque growth models and their calibration."""
