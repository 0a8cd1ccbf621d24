"""Posed RGB-D frames: generated, passed through a sensor or read from a recording, and cut into episodes."""
