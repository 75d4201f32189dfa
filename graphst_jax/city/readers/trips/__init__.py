"""Tables of trips, counted between regions and time slots."""
