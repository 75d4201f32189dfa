"""From vectors to answers: predictions, types, look-alikes and changes."""
