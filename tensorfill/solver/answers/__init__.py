"""Answers that are more than one number for a cell: draws and totals, rankings, suspects and forecasts."""
