"""Isaac Sim's `isaac_grasp` YAML: named poses of a gripper's link in the object's frame."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from benchgate.grasp.data import Grasps
from benchgate.grasp.formats.reading import Reading
from benchgate.io.documents import refuse_repeats, validated
from benchgate.io.files import read_text, unpacking
from benchgate.model.errors import bad_input

MAX_YAML_BYTES = 64 * 2**20

_Point = tuple[float, float, float]


class _Orientation(BaseModel):
    w: float
    xyz: _Point


class _Grasp(BaseModel):
    position: _Point
    orientation: _Orientation
    confidence: float | None = None
    pregrasp_cspace_position: Any = None


class _Document(BaseModel):
    format: Literal["isaac_grasp"]
    format_version: Annotated[float, Field(ge=1, lt=2)] = 1
    gripper_frame: str = ""
    gripper_frame_link: str = ""  # its name in early versions
    gripper_file: str = ""
    object_scale: float | None = None
    grasps: dict[str, _Grasp] | Literal[""]


def read_isaac(path: Path, shape: str, reading: Reading) -> Grasps:
    """A file's grasps, with their confidences as scores."""
    document, notes = _load(path), []
    if document.object_scale not in (None, scale := reading.scale_of(shape)):
        expected = f"the scale of the mesh, which is {scale:g}: set meshes.shapes.{shape}.scale"
        raise bad_input(path, f"object_scale {document.object_scale:g}", expected)
    if reading.frame is None:
        if (frame := _frame_of(document)) is None:
            link = document.gripper_frame or document.gripper_frame_link or document.gripper_file
            expected = "the key frame, to say which way that link closes and approaches"
            raise bad_input(path, f"poses of {link}", expected)
        if frame == "acronym":
            notes.append("it names no gripper_frame, so it is read as GraspGen's, for the Panda")
        reading = replace(reading, frame=frame)
    named = document.grasps or {}
    scores = [own.confidence for own in named.values() if own.confidence is not None]
    if scores and (lacking := [name for name, own in named.items() if own.confidence is None]):
        raise bad_input(f"{path}, {lacking[0]}", "no confidence", "one for every grasp or for none")
    if any(own.pregrasp_cspace_position for own in named.values()):
        notes.append("the gripper starts at its own opening, not at pregrasp_cspace_position")
    centres_m = [own.position for own in named.values()]
    quaternions = [(own.orientation.w, *own.orientation.xyz) for own in named.values()]
    grasps = Grasps.of(centres_m, quaternions, scores or None, None, path, reading.reach_m)
    return reading.convert(grasps.noting(*notes), shape)


def frame_of(path: Path) -> str | None:
    """The frame of a file's poses, if it is one of the two that the Panda has."""
    return _frame_of(_load(path))


def _frame_of(document: _Document) -> str | None:
    if link := document.gripper_frame or document.gripper_frame_link:
        return "panda_hand" if link.endswith("panda_hand") else None
    return None if document.gripper_file else "acronym"


def _load(path: Path) -> _Document:
    import yaml

    class Loader(yaml.CBaseLoader):
        """Keeps every value as text, since YAML's own rules take 1e-05 for a word."""

        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            refuse_repeats([key.value for key, _ in node.value], path, "key")
            return super().construct_mapping(node, deep)

    text = read_text(path, MAX_YAML_BYTES)
    with unpacking(path, "an isaac_grasp YAML file"):
        document = yaml.load(text, Loader)
    return validated(_Document, document or {}, path)
