"""The optimizer service: runs, their journals, and the evaluation queue."""
