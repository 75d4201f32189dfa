"""The default learner: propose terms from moments, confirm them on the rows, keep the reliable."""
