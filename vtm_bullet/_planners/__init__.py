"""Motion planners that return scenarios."""
