"""A weight edit that stops a language model looping."""
