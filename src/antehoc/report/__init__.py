"""Show results: in a terminal, as HTML and as Markdown."""
