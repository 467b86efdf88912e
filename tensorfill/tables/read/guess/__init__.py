"""All that guesses how a source is meant. Only its first reading runs any of this."""
