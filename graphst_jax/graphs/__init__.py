"""Graph operations that know nothing of cities: propagation, blocks, projection."""
