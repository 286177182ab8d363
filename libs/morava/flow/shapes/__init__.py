"""Parametric vessels. Each is meshed on one topology a level, as its half with z >= 0."""
