"""Run folders, checkpoints, fingerprints and atomic writes."""
