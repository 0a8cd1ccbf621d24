"""Research methods that work on your own model or data, and the stages that put them under a plan."""
