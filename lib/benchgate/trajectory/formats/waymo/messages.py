"""Waymo's protocol buffers, with only the fields that are scored. The rest are passed over."""

from collections.abc import Mapping
from functools import cache
from types import SimpleNamespace
from typing import Any

# Each field's number and type. A star marks one that repeats.
Schema = Mapping[str, Mapping[str, tuple[int, str]]]

SCHEMA: Schema = {
    "Scenario": {
        "tracks": (2, "Track*"),
        "scenario_id": (5, "bytes"),
        "current_time_index": (10, "int32"),
        "tracks_to_predict": (11, "RequiredPrediction*"),
    },
    "RequiredPrediction": {"track_index": (1, "int32")},
    # States stay bytes, since a Python object for each would cost more than all the rest.
    "Track": {"id": (1, "int32"), "object_type": (2, "int32"), "states": (3, "bytes*")},
    "ObjectState": {
        "x": (2, "double"),
        "y": (3, "double"),
        "z": (4, "double"),
        "length": (5, "float"),
        "width": (6, "float"),
        "height": (7, "float"),
        "heading": (8, "float"),
        "vx": (9, "float"),
        "vy": (10, "float"),
        "valid": (11, "bool"),
    },
    "Submission": {"scenarios": (1, "ScenarioPredictions*"), "submission_type": (2, "int32")},
    "ScenarioPredictions": {
        "scenario_id": (1, "bytes"),
        "single": (2, "PredictionSet"),
        "joint": (3, "JointPrediction"),
    },
    "PredictionSet": {"objects": (1, "SingleObjectPrediction*")},
    "SingleObjectPrediction": {"object_id": (1, "int32"), "modes": (2, "ScoredTrajectory*")},
    "ScoredTrajectory": {"trajectory": (1, "Trajectory"), "confidence": (2, "float")},
    "JointPrediction": {"modes": (1, "ScoredJointTrajectory*")},
    "ScoredJointTrajectory": {"objects": (2, "ObjectTrajectory*"), "confidence": (3, "float")},
    "ObjectTrajectory": {"object_id": (1, "int32"), "trajectory": (2, "Trajectory")},
    "Trajectory": {"x": (2, "float*"), "y": (3, "float*")},
}


def classes_of(schema: Schema) -> Any:
    """A namespace with a class for each message. It does not clash with Waymo's own package."""
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    file = descriptor_pb2.FileDescriptorProto(name="waymo.proto")
    for name, fields in schema.items():
        message = file.message_type.add(name=name)
        for key, (number, written) in fields.items():
            field, kind = message.field.add(name=key, number=number), written.rstrip("*")
            field.label = field.LABEL_OPTIONAL if kind == written else field.LABEL_REPEATED
            if kind in schema:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
            if written == "float*":
                field.options.packed = True
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    made = {n: message_factory.GetMessageClass(pool.FindMessageTypeByName(n)) for n in schema}
    return SimpleNamespace(**made)


@cache
def messages() -> Any:
    return classes_of(SCHEMA)
