"""The record: what was frozen, the ledger of what happened, and the seals."""
