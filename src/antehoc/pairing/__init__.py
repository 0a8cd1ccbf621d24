"""From rows to units: totals, scales, questions, gaps, and the pairing of arms."""
