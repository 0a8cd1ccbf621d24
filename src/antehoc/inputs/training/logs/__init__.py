"""One reader for each kind of training log, and the search that finds them in a folder."""
