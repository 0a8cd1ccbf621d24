"""On the PYTHONPATH of every cell, so it holds nothing but `sitecustomize`."""
