"""Links that take a step or more: a sparse regression of each node on the past."""
