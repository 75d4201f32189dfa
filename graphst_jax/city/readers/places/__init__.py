"""Regions, and which of them a row of a table lies in."""
