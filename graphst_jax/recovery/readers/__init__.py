"""From users' files to series, graphs and metro networks."""
