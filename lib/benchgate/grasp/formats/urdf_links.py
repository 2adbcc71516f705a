"""What a URDF's links say of shape and mass, in the frame of its root link."""

from dataclasses import dataclass
from pathlib import PurePath
from xml.etree.ElementTree import Element, fromstring

import numpy as np

from benchgate.grasp.formats.urdf import Urdf
from benchgate.grasp.geometry.pieces import Piece, primitive, shifted, split, turned
from benchgate.io.meshes import parse_mesh
from benchgate.model.arrays import Floats
from benchgate.model.errors import bad_input


@dataclass(frozen=True)
class Link:
    """A link, with the pieces of each collision element. What the file leaves out is None.

    `inertia` is 3×3, about `centre_m`. `joint` is the type of the joint to its parent.
    """

    name: str
    joint: str
    shapes: list[list[Piece]]
    mass: float | None
    centre_m: Floats
    inertia: Floats
    friction: float | None


def read_links(model: Urdf) -> list[Link]:
    """A URDF's links, the root first, with every joint at zero."""
    robot = fromstring(model.text)
    elements = {link.get("name"): link for link in robot.findall("link")}
    children: dict[str | None, list[tuple[str | None, Element]]] = {}
    for joint in robot.findall("joint"):
        parent, child = (_child(joint, end).get("link") for end in ("parent", "child"))
        children.setdefault(parent, []).append((child, joint))
    roots = elements.keys() - {child for own in children.values() for child, _ in own}
    pending, links = [(root, "fixed", np.eye(4)) for root in roots], []
    while pending and len(roots) == 1:
        name, kind, pose = pending.pop()
        if name not in elements:
            raise bad_input(model.source, f"a stray joint to {name!r}", "one for each child link")
        links.append(_link(elements.pop(name), kind, pose, model))
        for child, joint in children.get(name, ()):
            pending.append((child, joint.get("type", ""), pose @ _origin(joint, model)))
    if elements:
        raise bad_input(model.source, "links that are not joined", "one tree of links")
    return links


def pieces_of(links: list[Link]) -> list[Piece]:
    return [piece for link in links for shape in link.shapes for piece in shape]


def _link(link: Element, joint: str, pose: Floats, model: Urdf) -> Link:
    shapes = [
        [piece.moved(placed) for piece in _pieces(geometry, model)]
        for collision in link.findall("collision")
        for placed in [pose @ _origin(collision, model)]
        for geometry in collision.findall("geometry/*")
    ]
    mass, friction = (
        None if own is None else _numbers(own, "value", 1, model)[0]
        for own in (link.find("inertial/mass"), link.find("contact/lateral_friction"))
    )
    frame, moments = pose @ _origin(_child(link, "inertial"), model), _child(link, "*/inertia")
    names = [[f"i{min(a, b)}{max(a, b)}" for b in "xyz"] for a in "xyz"]
    own = np.array([[_numbers(moments, name, 1, model, "0")[0] for name in row] for row in names])
    inertia = frame[:3, :3] @ own @ frame[:3, :3].T
    return Link(link.get("name", ""), joint, shapes, mass, frame[:3, 3], inertia, friction)


def _pieces(geometry: Element, model: Urdf) -> list[Piece]:
    if geometry.tag == "mesh":
        name, count = geometry.get("filename", ""), len(geometry.get("scale", "1").split())
        factors = np.array(_numbers(geometry, "scale", 3 if count > 1 else 1, model, "1"))
        mesh = parse_mesh(dict(model.meshes)[name], PurePath(name).suffix, model.source)
        return split(mesh.vertices * factors, mesh.faces, mesh.groups)
    if geometry.tag == "box":
        return [primitive("box", [side / 2 for side in _numbers(geometry, "size", 3, model)])]
    if geometry.tag not in ("sphere", "cylinder", "capsule"):
        raise bad_input(model.source, f"the shape <{geometry.tag}>", "a mesh or a primitive")
    half_m = [] if geometry.tag == "sphere" else [_numbers(geometry, "length", 1, model)[0] / 2]
    return [primitive(geometry.tag, _numbers(geometry, "radius", 1, model) + half_m)]


def _origin(element: Element, model: Urdf) -> Floats:
    origin = _child(element, "origin")
    roll, pitch, yaw = _numbers(origin, "rpy", 3, model, "0 0 0")
    turn = turned(2, yaw) @ (turned(1, pitch) @ turned(0, roll))
    return shifted(_numbers(origin, "xyz", 3, model, "0 0 0")) @ turn


def _child(element: Element, path: str) -> Element:
    found = element.find(path)
    return Element(path) if found is None else found


def _numbers(element: Element, key: str, count: int, model: Urdf, absent: str = "") -> list[float]:
    text = element.get(key, absent)
    try:
        values = list(map(float, text.split()))
    except ValueError:
        values = []
    if len(values) != count or not all(abs(value) < 1e12 for value in values):
        expected = "a finite number" if count == 1 else f"{count} finite numbers between spaces"
        raise bad_input(model.source, f'<{element.tag} {key}="{text}">', expected)
    return values
