"""The training loop, the objective it minimises, and its checkpoints."""
