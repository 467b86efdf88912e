"""What every layer shares: observations, axes, parameters, reports and errors."""
