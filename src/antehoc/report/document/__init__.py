"""Reports as files: one HTML page that needs no network, Markdown, or macros for a LaTeX paper.

`study`, `comparison` and `gate` each put `sections` together into a `document`, which holds text and
`figures` but no markup. `html`, `markdown` and `tex` escape and format it, and `saving` writes it.
"""
