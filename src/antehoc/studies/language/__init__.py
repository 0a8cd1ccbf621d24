"""What the studies that edit a causal language model share. Needs the `edit` extra."""

from antehoc import require_extra

require_extra("edit", "torch", "transformers")
