"""From training logs to runs and their series."""
