"""Everything with a process or a port."""
