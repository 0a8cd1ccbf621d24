"""The convergence gate: curves in, GO or HOLD out."""
