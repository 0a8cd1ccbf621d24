"""Do writes into a frozen network's weights help it to take in a stream of RGB-D frames?"""

from antehoc import require_extra

try:
    from antehoc.studies.stream_write.carrier import Carrier
    from antehoc.studies.stream_write.replay import Replay, ReplayStream, VoxelStream
    from antehoc.studies.stream_write.rivals.reprojection import Fusion, Reprojection, Tuning
    from antehoc.studies.stream_write.scenes.frames import Camera, Frame
    from antehoc.studies.stream_write.scenes.rooms import generate_room
    from antehoc.studies.stream_write.scenes.sensor import Sensor
    from antehoc.studies.stream_write.scenes.sequences import read_sequence
    from antehoc.studies.stream_write.scores import score_depth
    from antehoc.studies.stream_write.stream import Stream
    from antehoc.studies.stream_write.surfaces.opacity import Opacity, SurfaceStream
    from antehoc.studies.stream_write.weights import load_carrier, load_opacity, load_rule
    from antehoc.studies.stream_write.writes import GradientRule, LearnedRule
except ImportError:
    require_extra("scenes", "torch", "PIL", "trimesh", "embreex")
    raise

__all__ = [
    "Camera",
    "Carrier",
    "Frame",
    "Fusion",
    "GradientRule",
    "LearnedRule",
    "Opacity",
    "Replay",
    "ReplayStream",
    "Reprojection",
    "Sensor",
    "Stream",
    "SurfaceStream",
    "Tuning",
    "VoxelStream",
    "generate_room",
    "load_carrier",
    "load_opacity",
    "load_rule",
    "read_sequence",
    "score_depth",
]
