"""The small language of contrasts, filters and rules. It is parsed and interpreted, never run as Python."""
