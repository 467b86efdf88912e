"""From a model and a placed source to the user's table, filled."""
