"""GraphST on the paper's graph, which has a node for each view and time slot of a region."""
