"""The folders and tables of a BOP dataset. Its lengths are millimetres and its axes OpenCV's."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from benchgate.io.documents import read_json, validated
from benchgate.io.files import list_folder
from benchgate.model.errors import bad_input
from benchgate.model.wording import listing
from benchgate.perception.data import Frame, Label, Recording, TrueBox, View
from benchgate.perception.formats.calibration import Calibration, intrinsics
from benchgate.perception.formats.cameras import camera_of, is_rotation
from benchgate.perception.formats.images import MAX_DISTANCE_M
from benchgate.perception.formats.keys import Number, Triple
from benchgate.perception.geometry.camera import Camera

T = TypeVar("T")

LEAST_VISIBLE = 0.1
NEAREST_MM = 10.0
ROUGH_ROTATION = 0.05  # LM-O's true matrices are this far from orthonormal, at most

Rectangle = tuple[Number, Number, Number, Number]
Wanted = dict[int | None, int | None]
"""How many instances of each object count in an image. None stands for all, on either side."""

_Matrix = Annotated[list[Number], Field(min_length=9, max_length=9)]


class _Camera(BaseModel):
    model_config = ConfigDict(extra="allow")

    cam_K: _Matrix
    depth_scale: Annotated[Number, Field(gt=0)] | None = None


class Instance(BaseModel):
    obj_id: int
    cam_R_m2c: _Matrix
    cam_t_m2c: Triple


class Visibility(BaseModel):
    bbox_obj: Rectangle
    bbox_visib: Rectangle
    visib_fract: Number


class _Target(BaseModel):
    scene_id: int
    im_id: int
    obj_id: int | None = None
    inst_count: Annotated[int, Field(ge=0)] | None = None


class Listed(NamedTuple):
    """An image as its scene's tables list it. `turn` is its place in the file of targets.

    Its `picture` and `depth` need not exist.
    """

    folder: Path
    number: int
    lens: _Camera
    instances: Sequence[Instance]
    shown: Sequence[Visibility]
    wanted: Wanted
    turn: int
    picture: Path
    depth: Path

    @property
    def where(self) -> str:
        return f"{self.folder}, image {self.number}"

    @property
    def names(self) -> list[str]:
        """The instances' names: `5` for the first of object 5, then `5.2` and so on."""
        things = [one.obj_id for one in self.instances]
        places = (things[: index + 1].count(thing) for index, thing in enumerate(things))
        return [f"{t}.{n}" if n > 1 else str(t) for t, n in zip(things, places, strict=True)]

    def camera(self, size: tuple[int, int]) -> Camera:
        """Its camera. `cam_K` is unchanged, as BOP draws masks with pixel centres at +0.5."""
        for key, value in (self.lens.model_extra or {}).items():
            if re.search(r"dist|cam_model", key) and value and np.any(value):
                found = f"the key {key!r} in scene_camera.json"
                raise bad_input(self.where, found, "a pinhole `cam_K` alone")
        pinhole = intrinsics(np.array(self.lens.cam_K), self.where)
        return camera_of(Calibration(*pinhole, (), None, size, np.eye(3)), size, self.where)

    def frame(
        self,
        camera: Camera,
        labels: Mapping[str | None, Label],
        boxes: Sequence[TrueBox] | None = None,
    ) -> Frame:
        scene, scale = int(self.folder.name), self.lens.depth_scale
        name, views = f"{scene:06}/{self.number:06}", [View(self.picture, camera)]
        depth = Recording(self.depth, scale and scale / 1000)
        return Frame(name, self.number, views, labels, None, depth, scene, boxes)

    def check(self, pose: Instance) -> None:
        in_front = NEAREST_MM < pose.cam_t_m2c[2] < 1000 * MAX_DISTANCE_M
        if not (in_front and is_rotation(pose.cam_R_m2c, ROUGH_ROTATION)):
            found = f"an impossible pose of object {pose.obj_id}"
            expected = "a rotation, and a translation in millimetres in front of the camera"
            raise bad_input(f"{self.where}, scene_gt.json", found, expected)


def list_scenes(
    root: Path,
    split: str | None,
    scenes: Collection[int] | None,
    images: Collection[int] | None,
    years: Sequence[str] = ("19", "24"),
) -> list[list[Listed]]:
    """The chosen image numbers of the chosen scenes. Of a test split, only its targets count.

    They are those of the first of `years` that has a file.
    """
    folder = _split_folder(root, split)
    present = {int(one.name): one for one in list_folder(folder) if re.fullmatch(r"\d+", one.name)}
    targets = _targets(root, years) if folder.name.startswith("test") else None
    wanted = scenes or ({scene for scene, _ in targets} if targets else present)
    if not wanted or set(wanted) - present.keys():
        expected = f"{listing(sorted(wanted)) or 'some'}; `scenes` selects them"
        raise bad_input(folder, f"the scenes {listing(sorted(present)) or 'none'}", expected)
    listed = [own for n in sorted(wanted) if (own := [*_scene(present[n], targets, images)])]
    absent = listing(sorted(set(images or ()) - {one.number for own in listed for one in own}))
    if absent or not listed:
        raise bad_input(folder, f"no image {absent} to score", "`frames` to be BOP's image numbers")
    return listed


def models_folder(root: Path, names: Sequence[str]) -> Path:
    """The first of these folders that the dataset has."""
    return next((root / name for name in names if (root / name).is_dir()), root / names[0])


def mesh_file(models: Path, kind: str) -> Path:
    return models / f"obj_{int(kind):06}.ply"


def read_part(path: Path, model: type[T]) -> T:
    return validated(model, read_json(path, "a file of a BOP dataset"), path)


def _split_folder(root: Path, split: str | None) -> Path:
    names = [one.name for one in list_folder(root) if one.is_dir()]
    tests = [name for name in names if name.startswith("test")]
    name = split or (tests[0] if len(tests) == 1 else "test")
    if name not in names:
        raise bad_input(
            root, f"the folders {listing(names, 9)}", f"{name!r}; `split` names another"
        )
    return root / name


def _targets(root: Path, years: Sequence[str]) -> dict[tuple[int, int], tuple[Wanted, int]] | None:
    """What counts in each image, and the image's place in the file."""
    for year in years:
        if (path := root / f"test_targets_bop{year}.json").exists():
            targets: dict[tuple[int, int], tuple[Wanted, int]] = {}
            for turn, one in enumerate(read_part(path, list[_Target])):
                wanted, _ = targets.setdefault((one.scene_id, one.im_id), ({}, turn))
                wanted[one.obj_id] = one.inst_count
            return targets
    return None


def _scene(
    folder: Path,
    targets: Mapping[tuple[int, int], tuple[Wanted, int]] | None,
    numbers: Collection[int] | None,
) -> Iterator[Listed]:
    scene, poses = int(folder.name), read_part(folder / "scene_gt.json", dict[int, list[Instance]])
    cameras = read_part(folder / "scene_camera.json", dict[int, _Camera])
    shown = read_part(folder / "scene_gt_info.json", dict[int, list[Visibility]])
    pictures = next((folder / n for n in ("rgb", "gray") if (folder / n).is_dir()), folder / "rgb")
    folders = [(one, {f.stem: f for f in one.glob("*")}) for one in (pictures, folder / "depth")]
    everything: Wanted = {None: None}
    for number in sorted(poses if targets is None else {n for s, n in targets if s == scene}):
        if numbers and number not in numbers:
            continue
        for name, table in (("gt", poses), ("camera", cameras), ("gt_info", shown)):
            if number not in table:
                raise bad_input(folder / f"scene_{name}.json", f"no image {number}", "every image")
        wanted, turn = (everything, 0) if targets is None else targets[scene, number]
        picture, depth = (own.get(f"{number:06}", one / f"{number:06}.png") for one, own in folders)
        tables = cameras[number], poses[number], shown[number]
        listed = Listed(folder, number, *tables, wanted, turn, picture, depth)
        if len(shown[number]) != len(poses[number]):
            found = "scene_gt.json and scene_gt_info.json apart"
            raise bad_input(listed.where, found, "equal lists")
        yield listed
