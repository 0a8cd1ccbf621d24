"""Charts as plain marks, which `html` turns into SVG."""
