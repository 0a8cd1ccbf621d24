"""Reading per-item results, and pairing their rows into units."""
