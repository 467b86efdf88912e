"""From a user's cells to the tidy ones that an expert fits."""
