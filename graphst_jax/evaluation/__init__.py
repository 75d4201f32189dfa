"""Scores for embeddings. Nothing here is imported by training."""
