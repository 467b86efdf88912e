"""The cells that are set aside, and what they say of a fit."""
