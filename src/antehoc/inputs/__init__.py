"""Every reader: tables, evaluation tools' logs, training logs, and objects in memory."""
