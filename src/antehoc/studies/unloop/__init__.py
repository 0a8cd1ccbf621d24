"""A weight edit that stops a language model looping.

The detectors here need no PyTorch. `running.unloop` is the command; `method` has its steps.
"""

from antehoc.studies.language.loops import Loop, find_loop, is_circling, repeated_share

__all__ = ["Loop", "find_loop", "is_circling", "repeated_share"]
