"""Answers from a fitted model: estimates, corrections and intervals."""
