"""What the optimizer, its workers and runs without a server share."""
