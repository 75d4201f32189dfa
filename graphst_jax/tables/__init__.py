"""One engine for users' tables: opening, columns, numbers and times. It knows neither half."""
