"""What a `City` becomes before the step: its sources, views and blocks."""
