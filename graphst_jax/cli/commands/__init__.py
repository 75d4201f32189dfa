"""A module for each command of `graphst`."""
