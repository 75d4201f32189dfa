"""From readings to deviations from the usual: gaps, cycles, shifts and scales."""
