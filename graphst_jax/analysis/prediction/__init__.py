"""What `predict` is made of: its labels, inputs, folds and intervals."""
