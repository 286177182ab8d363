"""All that a worker may reach on the broker."""

PULL = "morava.fleet.pull"
ATTACHMENT = "morava.fleet.attachment"
JOURNAL = "morava.fleet.journal"
"""Followed by a run's id."""

WORKER_SUBJECTS = (PULL, ATTACHMENT, f"{JOURNAL}.*")

PULL_SECONDS = 0.5
"""How often each slot of a worker is heard from, idle or busy."""
