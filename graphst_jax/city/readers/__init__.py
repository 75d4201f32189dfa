"""From users' files to a `City`, and to labels for its regions."""
