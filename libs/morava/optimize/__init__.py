"""Derivative-free optimisation behind one ask/tell interface."""

from morava.optimize.history import History, Summary
from morava.optimize.optimizer import Optimizer, minimize, solve
from morava.optimize.problem import Problem, read_problem

__all__ = ["History", "Optimizer", "Problem", "Summary", "minimize", "read_problem", "solve"]
