"""Reports as files: one HTML page that needs no network, or Markdown.

`study`, `comparison` and `gate` each put `sections` together into a `document`, which holds text and
`figures` but no markup. `html` and `markdown` escape and format it, and `saving` writes it.
"""
