"""Links that are faster than a step: partial correlations, and their directions."""
