"""GraphST: from a `City` to one vector per region."""
