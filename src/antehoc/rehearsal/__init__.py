"""Simulated studies: how often each label comes out, and how many units a verdict needs."""
