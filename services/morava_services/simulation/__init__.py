"""Blood flow and plaque growth, from the simulation queue."""
