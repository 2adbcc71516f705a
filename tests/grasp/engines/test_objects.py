"""Objects as users bring them: what each engine makes of them, and what it says."""

import numpy as np
import pytest
import trimesh

from benchgate.grasp import ObjectModel, Physics, simulate
from benchgate.grasp.engines.choice import choose_engine
from benchgate.model.errors import InputError
from benchgate.runtime.context import Context

DOWN = [1, 0, 0, 0]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def box(size_m, base_m=(0, 0, 0)):
    return trimesh.creation.box(size_m).apply_translation(np.add(base_m, (0, 0, size_m[2] / 2)))


BLOCK = box((0.04, 0.04, 0.06))
WALLS = [box((0.015, 0.06, 0.06), (x, 0, 0.01)) for x in (-0.0625, 0.0625)]
TROUGH = trimesh.util.concatenate([box((0.14, 0.06, 0.01)), *WALLS])
ROOT = (
    '<link name="root"/><joint name="j" type="{}"><parent link="root"/><child link="body"/></joint>'
)


@pytest.fixture
def urdf(tmp_path):
    def write(mesh=BLOCK, mass=0.0001, before="", inside="", name="it.obj", kind=None, z_m=0.02):
        mesh.export(tmp_path / name.split("/")[-1], kind)
        inertia = '<inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/>'
        inertial = f'<inertial><origin xyz="0 0 {z_m}"/><mass value="{mass}"/>{inertia}</inertial>'
        shape = f'<collision>{inside}<geometry><mesh filename="{name}"/></geometry></collision>'
        link = f'<link name="body">{inertial if mass else ""}{shape}</link>'
        (tmp_path / "it.urdf").write_text(f'<robot name="it">{before}{link}</robot>')
        return ObjectModel.from_urdf(tmp_path / "it.urdf")

    return write


def body_of(model, **physics):
    [body] = choose_engine(physics=Physics(**physics)).load([model], Context())
    return body


@pytest.mark.parametrize(
    ("keys", "z_m", "refusal", "outcome"),
    [
        (
            {"inside": '<origin xyz="0 0 -0.03"/>', "z_m": 0},
            0.065,
            "30 mm inside",
            "object untouched",
        ),
        ({"mass": 0.35}, 0.045, "a real mass", "success"),
        ({"mass": 0.01}, 0.045, "a real mass", "success"),
        ({"mass": None}, 0.045, "no inertial", "success"),
        ({"before": ROOT.format("fixed")}, 0.045, "empty root link", "success"),
        ({"name": "it.stl", "kind": "stl_ascii"}, 0.045, "binary STL only", "success"),
        ({"name": "it.ply"}, 0.045, "PLY mesh", "success"),
    ],
)
def test_what_gpnets_engine_cannot_judge(urdf, engine, keys, z_m, refusal, outcome):
    with pytest.raises(InputError, match=rf'it\.urdf.*{refusal}.*engine = "mujoco"'):
        simulate(urdf(**keys), [0, 0, z_m], DOWN)
    assert simulate(urdf(**keys), [0, 0, z_m], DOWN, physics=Physics()).counts == {outcome: 1}


@pytest.mark.parametrize(
    ("mesh", "centre_m", "warning", "outcome"),
    [
        (box((0.004, 0.06, 0.06)), (0, 0, 0.045), "4 mm thick.*too thin", "object untouched"),
        (TROUGH, (0.0625, 0, 0.055), "1 concave piece", "collision with object"),
    ],
)
def test_what_gpnets_engine_warns_of(urdf, engine, mesh, centre_m, warning, outcome):
    with pytest.warns(UserWarning, match=f"{warning}.*mujoco"):
        assert simulate(urdf(mesh), centre_m, DOWN).counts == {outcome: 1}
    assert simulate(urdf(mesh), centre_m, DOWN, physics=Physics(mass_scale=1000)).success.all()


@pytest.mark.parametrize("name", ["it.obj", "it.stl", "model://it.obj"])
def test_a_block_that_suits_gpnets_engine_gets_no_note(urdf, engine, name):
    found = simulate(urdf(name=name), [[0, 0, 0.045], [0, 0, 0.2]], [DOWN] * 2)
    assert (found.counts, found.notes) == ({"success": 1, "object untouched": 1}, [])


def test_a_gazebo_path_that_leads_nowhere_says_where_it_was_sought(urdf):
    with pytest.raises(InputError, match=r"model:// is sought beside.*Gazebo"):
        urdf(name="model://elsewhere/it.obj")


@pytest.mark.parametrize("suffix", ["obj", "stl", "ply", "glb"])
def test_every_mesh_format_gives_the_solids_mass_and_inertia(tmp_path, suffix):
    BLOCK.copy().apply_scale(1000).export(file := tmp_path / f"block.{suffix}")
    with pytest.raises(InputError, match=r"block\..*millimetres.*0\.001"):
        ObjectModel.from_mesh(file)
    body = body_of(ObjectModel.from_mesh(file, 0.001, density_kg_m3=500))
    assert (len(body.pieces), body.notes, body.mass_kg) == (1, [], pytest.approx(0.048))
    assert body.centre_m == pytest.approx([0, 0, 0.03])
    assert body.inertia_kg_m2 == pytest.approx(0.048 / 12 * np.diag([52e-4, 52e-4, 32e-4]))


def test_a_glbs_nodes_are_placed_by_their_transforms(tmp_path):
    scene = trimesh.Scene(BLOCK)
    scene.add_geometry(BLOCK, transform=trimesh.transformations.translation_matrix((0.1, 0, 0)))
    scene.export(tmp_path / "two.glb")
    body = body_of(ObjectModel.from_mesh(tmp_path / "two.glb", mass_kg=1))
    assert body.centre_m == pytest.approx([0.05, 0, 0.03], abs=1e-7)


def test_links_origins_and_inertia_follow_the_urdf(tmp_path):
    (tmp_path / "a.urdf").write_text("""<robot name="a"><link name="root"/>
    <joint name="j" type="fixed"><parent link="root"/><child link="b"/>
      <origin xyz="0.1 0 0" rpy="1.5707963268 0 1.5707963268"/></joint>
    <link name="b"><inertial><origin xyz="0 0.02 0"/><mass value="0.1"/>
      <inertia ixx="3e-5" iyy="4e-5" izz="2e-5"/></inertial>
      <collision><origin xyz="0 0.02 0"/>
        <geometry><box size="0.02 0.04 0.06"/></geometry></collision>
    </link></robot>""")
    body = body_of(ObjectModel.from_urdf(tmp_path / "a.urdf"))
    assert np.ptp(body.pieces[0].vertices_m, axis=0) == pytest.approx([0.06, 0.02, 0.04])
    assert body.centre_m == pytest.approx([0.1, 0, 0.02])
    assert np.diag(body.inertia_kg_m2) == pytest.approx([2e-5, 3e-5, 4e-5])


@pytest.mark.parametrize(
    ("keys", "physics", "note"),
    [
        ({}, {}, "need mass_scale = 1000"),
        ({"mass": 0.1}, {"mass_scale": 1000}, "denser than any metal"),
        ({"mass": None}, {}, "as dense as water: 0.096 kg"),
        ({"mass": 0.1, "z_m": 0}, {}, "centre of mass is not inside"),
        ({"mass": 0.1, "inside": '<origin xyz="0 0 0.01"/>'}, {}, "ground is at its base, 0.01 m"),
    ],
)
def test_what_physical_simulation_warns_of(urdf, keys, physics, note):
    [found] = body_of(urdf(**keys), **physics).notes
    assert note in found


def test_an_articulated_object_is_refused(urdf):
    assert "a revolute joint" in str(body_of(urdf(before=ROOT.format("revolute"))))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.obj", "", "empty"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 nan 0\nf 1 2 3\n", "vertex 3.*finite"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nf 1 2 3\n", "unknown vertex"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 0 1 2\n", "counted from 1"),
        ("a.obj", "v 0,1 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", "'0,1'"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", "flat"),
        ("a.stl", "nonsense", "empty|damaged"),
        ("a.glb", "nonsense", "damaged"),
        ("a.dae", "<COLLADA/>", "one of .obj"),
    ],
)
def test_bad_meshes_name_their_file(tmp_path, name, content, message):
    (file := tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=rf"{name}.*({message})"):
        simulate(ObjectModel.from_mesh(file), [0, 0, 0.1], DOWN, physics=Physics())


def test_a_bare_mesh_needs_physics_and_one_mass(tmp_path, engine):
    BLOCK.export(file := tmp_path / "block.obj")
    with pytest.raises(InputError, match=r"no URDF.*Physics"):
        simulate(ObjectModel.from_mesh(file), [0, 0, 0.045], DOWN)
    with pytest.raises(InputError, match="both a mass and a density"):
        ObjectModel.from_mesh(file, mass_kg=1, density_kg_m3=1)
