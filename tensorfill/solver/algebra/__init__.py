"""Trains, components and rounding, as plain linear algebra."""
