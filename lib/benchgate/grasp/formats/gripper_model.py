"""A gripper's MJCF or URDF, read into MuJoCo without its looks. Only workers import this."""

from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any
from xml.etree import ElementTree

import mujoco

from benchgate.grasp.formats.urdf import MAX_URDF_BYTES, Urdf, read_mesh
from benchgate.io.files import read_text
from benchgate.io.meshes import parse_mesh
from benchgate.model.digest import digest
from benchgate.model.errors import bad_input, check_limit, suggest

_MOST_FILES = 100
# What would run code, read further files, or make a hand that is not rigid links.
_REFUSED = ("extension", "plugin", "attach", "composite", "flexcomp", "flex", "hfield")
_UNUSED = ("sensors", "keys", "pairs", "excludes", "cameras", "lights", "skins", "tuples")


def read_hand(path: Path, root: str | None) -> tuple[Any, str]:
    """An `MjSpec` whose body "hand" holds the root body's subtree, and a digest of its files.

    The root has lost its own joints and pose. Only actuators within the subtree are kept.
    """
    documents = list(_documents(path))
    urdf = Urdf.read(path) if documents[0].tag == "robot" else None
    whole = mujoco.MjSpec.from_string(urdf.text) if urdf else mujoco.MjSpec.from_file(str(path))
    top = _root(whole, root, path)
    for tie in whole.equalities if urdf else ():
        if tie.type == mujoco.mjtEq.mjEQ_JOINT:  # ROS ignores a mimic's limits, so many are wrong
            whole.joint(tie.name1).limited = mujoco.mjtLimited.mjLIMITED_FALSE
    for geom in whole.geoms:
        geom.material = ""
        if not (geom.contype or geom.conaffinity):
            whole.delete(geom)
    if not (geoms := top.find_all("geom")):
        raise bad_input(path, f"no collision geometry in {top.name!r}", "some on each finger")
    for site in whole.sites:
        site.material = ""
    meshes = {geom.meshname for geom in geoms}
    unused = [mesh for mesh in whole.meshes if mesh.name not in meshes]
    for kind in (*_UNUSED, "materials", "textures"):
        unused += getattr(whole, kind)
    for element in (*unused, *top.joints):
        whole.delete(element)
    contents = [_load(mesh, whole, urdf, path) for mesh in whole.meshes if mesh.file]

    spec = mujoco.MjSpec()
    spec.option = whole.option
    for compiler in (spec.compiler, whole.compiler):  # links may have had mass only in their looks
        compiler.fusestatic = compiler.discardvisual = False
        compiler.boundmass, compiler.boundinertia, compiler.balanceinertia = 1e-3, 1e-7, True
    top.pos, top.quat, top.alt.type = (
        [0, 0, 0],
        [1, 0, 0, 0],
        mujoco.mjtOrientation.mjORIENTATION_QUAT,
    )
    top.mocap = False
    hand = spec.worldbody.add_body(name="wrist", mocap=True).add_body(name="hand")
    hand.add_frame().attach_body(top, "own/", "")
    if urdf:
        return spec, urdf.fingerprint
    texts = [ElementTree.tostring(document) for document in documents]
    return spec, digest(*(ElementTree.canonicalize(t, strip_text=True) for t in texts), *contents)


def _documents(path: Path) -> Iterator[ElementTree.Element]:
    """The file's XML, and that of each file that it includes."""
    files = [path]
    for file in files:
        check_limit(path, len(files), _MOST_FILES, "included files")
        try:
            document = ElementTree.fromstring(read_text(file, MAX_URDF_BYTES).strip())
        except ElementTree.ParseError as error:
            raise bad_input(file, f"broken XML ({error})", "an MJCF or URDF file") from None
        if any("xacro" in element.tag for element in document.iter()):
            raise bad_input(file, "xacro's macros", "the URDF that xacro makes of it")
        # A URDF's other extensions, such as Gazebo's plugins, are never read.
        for part in document.findall("mujoco") if document.tag == "robot" else [document]:
            if tags := [own.tag for own in part.iter() if own.tag in _REFUSED]:
                raise bad_input(file, f"<{tags[0]}>", "rigid links alone: no plugin is ever loaded")
            for name in (own.get("file", "") for own in part.iter("include")):
                files.append(
                    path.parent / name if (path.parent / name).exists() else file.parent / name
                )
        yield document


def _root(spec: Any, name: str | None, path: Path) -> Any:
    names = [body.name for body in spec.bodies[1:] if body.name]
    if name is not None and name not in names:
        raise bad_input(path, f"no body {name!r}", f"the hand's root: {suggest(name, names)}")
    if name is None and len(spec.worldbody.bodies) != 1:
        found = f"{len(spec.worldbody.bodies)} bodies in the world"
        raise bad_input(path, found, "one, or the name of the hand's as root")
    return spec.worldbody.bodies[0] if name is None else spec.body(name)


def _load(mesh: Any, spec: Any, urdf: Urdf | None, path: Path) -> bytes:
    """Give a mesh the vertices in its file, which is returned. It collides as their hull."""
    file = path.parent / spec.meshdir / (PurePath(mesh.file).name if spec.strippath else mesh.file)
    if not (urdf or file.is_file()):
        raise bad_input(path, f"the mesh {mesh.file!r}, which is not there", f"it at {file}")
    content = dict(urdf.meshes)[mesh.file] if urdf else read_mesh(file)
    mesh.uservert = parse_mesh(content, file.suffix, path if urdf else file).vertices.ravel()
    mesh.file, mesh.inertia = "", mujoco.mjtMeshInertia.mjMESH_INERTIA_CONVEX
    return content
