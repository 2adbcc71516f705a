"""Detection and depth: how far from an object's centre a perception pipeline lands.

Other environments import this package to run a model, so these modules need numpy alone.
"""

from benchgate.perception.data import Detection
from benchgate.perception.geometry.camera import Camera
from benchgate.perception.geometry.depth_fit import centre_from_depth
from benchgate.perception.geometry.mesh import Mesh
from benchgate.perception.geometry.shapes import Solid, ideal_depth
from benchgate.perception.metrics.benchmark import depth_map_errors
from benchgate.perception.metrics.distances import distances

__all__ = [
    "Camera",
    "Detection",
    "Mesh",
    "Solid",
    "centre_from_depth",
    "depth_map_errors",
    "distances",
    "ideal_depth",
]
