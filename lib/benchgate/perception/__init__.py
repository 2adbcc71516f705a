"""Detection and depth: how far from an object's centre a perception pipeline lands.

Other environments import this package to run a model, so these modules need numpy alone.
"""

from benchgate.perception.camera import Camera
from benchgate.perception.centre import centre_from_depth
from benchgate.perception.detection import Detection
from benchgate.perception.solids import Solid, ideal_depth

__all__ = ["Camera", "Detection", "Solid", "centre_from_depth", "ideal_depth"]
