"""From a path or a data frame to an open `Table`."""
