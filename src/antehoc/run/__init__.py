"""Running a frozen plan: stages, cells, the budget and executors."""
