"""Metro recovery: networks, their simulated traffic, and learners of the graph behind series."""
