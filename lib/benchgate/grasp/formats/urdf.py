"""A URDF with its collision meshes, held in memory so that it can be digested and sent away."""

import codecs
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self
from xml.etree import ElementTree

from benchgate.io.files import read_bytes, read_text, writing
from benchgate.model.digest import digest
from benchgate.model.errors import bad_input, check_limit

MAX_URDF_BYTES = 4 * 2**20
MAX_MESH_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Urdf:
    """A URDF's `text`, and its `meshes` by the names that it uses. `source` is for messages."""

    source: str
    text: str
    meshes: tuple[tuple[str, bytes], ...] = ()

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a URDF and its meshes, without what physics ignores: looks, paths and comments."""
        try:
            robot = ElementTree.fromstring(read_text(path, MAX_URDF_BYTES).strip())
        except ElementTree.ParseError as error:
            raise bad_input(path, f"broken XML ({error})", "a URDF file") from None
        if robot.tag != "robot" or robot.find("link/collision/geometry") is None:
            raise bad_input(path, "no link with a collision shape", "a URDF file that has one")
        for link in robot.findall("link"):
            for visual in link.findall("visual"):
                link.remove(visual)
        meshes: dict[Path, tuple[str, bytes]] = {}
        for mesh in robot.iterfind("link/collision/geometry/mesh"):
            file = _find_mesh(mesh.get("filename", ""), path)
            if file not in meshes:
                meshes[file] = f"mesh{len(meshes)}{file.suffix.lower()}", read_mesh(file)
                size = sum(len(content) for _, content in meshes.values())
                check_limit(path, size, MAX_MESH_BYTES, "bytes of meshes")
            mesh.set("filename", meshes[file][0])
        text = ElementTree.canonicalize(ElementTree.tostring(robot), strip_text=True)
        return cls(str(path), text, tuple(meshes.values()))

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.text, *(content for _, content in self.meshes))

    def unpack(self, folder: Path) -> str:
        """Write the files below `folder`, and return the path of the URDF."""
        own = folder / self.fingerprint
        with writing(own):
            own.mkdir(exist_ok=True)
            for name, content in (*self.meshes, ("model.urdf", self.text.encode())):
                (own / name).write_bytes(content)
        return str(own / "model.urdf")


def _find_mesh(name: str, urdf: Path) -> Path:
    """Find a mesh where pybullet does: beside the URDF, then in each folder above it."""
    relative = re.sub(r"^(package|model|file)://", "", name).replace("\\", "/")
    for folder in urdf.absolute().parents:
        try:
            if (folder / relative).is_file():
                return folder / relative
        except OSError:
            break
    expected = "a path from the URDF's folder"
    if name.startswith(("package://", "model://")):
        scheme = name.partition("//")[0]
        expected += f": {scheme}// is sought beside and above it, not on ROS's or Gazebo's paths"
    raise bad_input(urdf, f"the mesh {name!r}, which is not there", expected)


def read_mesh(path: Path) -> bytes:
    """A mesh's bytes. An OBJ's line ends are made alike, so that they change no fingerprint."""
    content = read_bytes(path, MAX_MESH_BYTES)
    if path.suffix.lower() == ".obj":
        return b"\n".join(content.removeprefix(codecs.BOM_UTF8).splitlines()) + b"\n"
    return content
