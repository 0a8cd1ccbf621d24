"""From tables and facts to verdicts. Nothing here reads or writes a file."""
