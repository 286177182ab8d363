"""Blood flow: vessel shapes, the finite-element solver, and surrogates."""
