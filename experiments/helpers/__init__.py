"""What the binaries in experiments/ share. Nothing here is run by itself."""
