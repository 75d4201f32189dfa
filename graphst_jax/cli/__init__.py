"""Flags and mains: the only place where names become callables."""
