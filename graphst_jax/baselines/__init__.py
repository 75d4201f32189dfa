"""The comparison methods, on GraphST's graphs, layers and training loop."""
