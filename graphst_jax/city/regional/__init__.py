"""The default: GraphST on a graph with one node per region, for one city or many."""
