"""Read, validate and expand a plan."""
