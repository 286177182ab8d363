"""The numerics under the solver: P2/P1 elements, a multifrontal factorisation, and nonlinear iteration."""
