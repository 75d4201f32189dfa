"""The `City` record, and a synthetic city."""
