"""All that a worker may reach on the broker."""

PULL = "morava.fleet.pull"
ATTACHMENT = "morava.fleet.attachment"
JOURNAL = "morava.fleet.journal"
"""Followed by a run's id."""

WORKER_SUBJECTS = (PULL, ATTACHMENT, f"{JOURNAL}.*")

PULL_SECONDS, HOLD_SECONDS = 0.5, 1.0
"""How often a worker's slot is heard from, when idle and when busy."""
