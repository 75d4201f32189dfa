"""A module per method, called as `--method` calls it. Each defines `METHOD`."""
