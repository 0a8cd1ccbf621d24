"""Do writes into a frozen network's weights help it to take in a stream of RGB-D frames?"""

from antehoc import require_extra

try:
    from antehoc.studies.stream_write.carrier import Carrier
    from antehoc.studies.stream_write.frames import Camera, Frame
    from antehoc.studies.stream_write.rooms import generate_room
    from antehoc.studies.stream_write.scores import score_depth
    from antehoc.studies.stream_write.sequences import read_sequence
    from antehoc.studies.stream_write.stream import Stream
    from antehoc.studies.stream_write.weights import load_carrier, load_rule
    from antehoc.studies.stream_write.writes import GradientRule, LearnedRule
except ImportError:
    require_extra("scenes", "torch", "PIL", "trimesh", "embreex")
    raise

__all__ = [
    "Camera",
    "Carrier",
    "Frame",
    "GradientRule",
    "LearnedRule",
    "Stream",
    "generate_room",
    "load_carrier",
    "load_rule",
    "read_sequence",
    "score_depth",
]
