"""The HTML report on a clinical table and its model."""
