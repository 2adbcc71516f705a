import base64
import io
import json
import pickle
import shutil
import textwrap

import numpy as np
import pytest
from PIL import Image
from pydantic import ValidationError

from benchgate.model.errors import InputError
from benchgate.perception.pose import comparing
from benchgate.perception.pose.track import TRACK
from benchgate.runtime.cache import Cache
from benchgate.runtime.context import Context


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


@pytest.mark.parametrize(
    ("keys", "headline", "absent"),
    [
        ({"errors": None}, "ar", "ap"),
        ({"errors": ["mspd", "mssd"]}, "ar_mspd", "ar"),
        ({"errors": ["add", "mssd"]}, "add_s_recall", "ar_mspd"),
        ({"errors": None, "task": "detection"}, "ap", "ar"),
        ({"errors": "mssd", "task": "detection"}, "ap_mssd", "ap"),
    ],
)
def test_the_headline_and_the_page(scored, keys, headline, absent):
    measured = pickle.loads(pickle.dumps(scored(**keys)))
    assert TRACK.headline_of(measured) == headline
    assert absent not in measured.metrics
    defined = {*TRACK.labels, *(spec.heading for spec in TRACK.metrics.values())}
    assert {*measured.tables[0].columns} <= defined
    assert [
        picture.item for picture in measured.draw(measured.items.ids[4:5])
    ] == measured.items.ids[4:5]


def test_the_outlines_lie_where_the_poses_put_them(scored, rewritten):
    measured = scored(poses=rewritten(lambda row: {"t": row["t"] + (30, 0, 0)}))
    picture = measured.draw([])[0]
    pixels = np.array(Image.open(io.BytesIO(base64.b64decode(picture.png_base64))).convert("RGB"))
    white, orange = (
        np.argwhere(np.abs(pixels - np.array(colour)).max(axis=2) < 20).mean(axis=0)
        for colour in ((255, 255, 255), (255, 165, 0))
    )
    assert orange[1] - white[1] > 30 > abs(orange[0] - white[0])
    assert "white: truth; orange: estimate" in picture.caption


def test_without_vsd_no_image_is_needed(scored, values, own_parts):
    for folder in ("rgb", "depth"):
        shutil.rmtree(own_parts / "test/000001" / folder)
    with pytest.raises(InputError, match=r"camera\.json with `width`"):
        scored(bop=own_parts)
    (own_parts / "camera.json").write_text('{"width": 320, "height": 240}')
    assert values(bare := scored(bop=own_parts)) == values(scored())
    assert (bare.truth, len(bare.draw([]))) == (scored().truth, 3)
    with pytest.raises(InputError, match=r"000000\.png: found no depth.*errors = "):
        scored(bop=own_parts, errors=None)


def test_targets_are_the_most_visible_and_need_no_file(scored, own_parts):
    targets = own_parts / "test_targets_bop19.json"
    edit(own_parts / "test/000001/scene_gt_info.json", lambda d: d["0"][0].update(visib_fract=0.05))
    listed = scored(bop=own_parts).items.ids
    edit(targets, lambda rows: [row.update(inst_count=1) for row in rows])
    assert len(scored(bop=own_parts).items.ids) == 30
    edit(targets, lambda rows: rows[0].update(inst_count=9))
    with pytest.raises(InputError, match="9, as the file of targets says"):
        scored(bop=own_parts)
    targets.unlink()
    assert (len(listed), len(scored(bop=own_parts).items.ids)) == (50, 49)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda info: info["1"].update(diameter=0.096), "them to agree, in millimetres"),
        (lambda info: info["1"].update(symmetries=[]), "not symmetries_discrete"),
        (lambda info: info["1"].update(symmetries_discrete=[[0] * 16]), "impossible symmetry"),
        (lambda info: info.pop("2"), "no object 2"),
    ],
)
def test_faulty_models_are_refused(scored, own_parts, change, cause):
    edit(own_parts / "models_eval/models_info.json", change)
    with pytest.raises(InputError, match=cause):
        scored(bop=own_parts)


def test_what_changes_the_scores_changes_the_truth_or_the_settings(scored, own_parts):
    edit(own_parts / "models_eval/models_info.json", lambda d: d["2"].pop("symmetries_discrete"))
    assert scored(bop=own_parts).truth != scored().truth
    usual, listed = scored(errors="add"), scored(errors="add", symmetric=[1])
    assert listed.metrics["add_s_recall"].value < usual.metrics["add_s_recall"].value
    assert listed.settings != usual.settings
    assert scored(errors="vsd", vsd_delta_mm=5).settings != usual.settings


def test_depth_in_another_unit_is_named(scored, own_parts):
    cameras = own_parts / "test/000001/scene_camera.json"
    edit(cameras, lambda d: [one.update(depth_scale=0.1) for one in d.values()])
    assert "check depth_scale" in scored(bop=own_parts, errors="vsd").notes[-1]


def test_only_changed_images_are_compared_again(scored, values, own_parts, tmp_path, monkeypatch):
    done, perform = [], comparing._perform
    monkeypatch.setattr(comparing, "_perform", lambda task: done.extend(task) or perform(task))
    keys = {"context": Context(Cache(tmp_path / "cache")), "bop": own_parts, "errors": "vsd"}
    first = values(scored(**keys))
    assert (values(scored(**keys)), len(done)) == (first, 10)
    shutil.copy(*(own_parts / f"test/000001/depth/00000{n}.png" for n in (1, 2)))
    assert values(scored(**keys)) != first
    assert len(done) == 11


def test_a_task_carries_its_files(scored, values, own_parts, monkeypatch):
    class Elsewhere:
        def map(self, function, tasks, timeout_s):
            sent = [pickle.dumps(task) for task in tasks]
            shutil.rmtree(own_parts)
            yield from reversed([*enumerate(function(pickle.loads(task)) for task in sent)])

    here = values(scored(errors=None))
    monkeypatch.setattr(comparing, "_TASK_MS", 50)
    assert values(scored(Context(executor=Elsewhere()), bop=own_parts, errors=None)) == here


@pytest.mark.slow
def test_dask_gives_the_same_scores(scored, values):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        1,
        processes=False,
        threads_per_worker=1,
        dashboard_address=None,
        protocol="tcp://",
        host="127.0.0.1",
    ) as cluster:
        context = Context.for_command(cache=False, cluster=cluster.scheduler_address)
        assert values(scored(context, errors="vsd")) == values(scored(errors="vsd"))


ESTIMATOR = """
    import csv, json, pathlib
    import numpy as np

    def replay(image, camera, objects, depth_m, path, log):
        seen = pathlib.Path(log)
        calls = json.loads(seen.read_text()) if seen.exists() else []
        facts = [list(objects.items()), camera.fx, image.shape, float(np.nanmedian(depth_m))]
        seen.write_text(json.dumps([*calls, facts]))
        for row in csv.DictReader(open(path)):
            if int(row["im_id"]) == len(calls):
                pose = np.eye(4)
                pose[:3, :3] = np.array(row["R"].split(), float).reshape(3, 3)
                pose[:3, 3] = np.array(row["t"].split(), float) / 1000
                yield np.int64(row["obj_id"]), pose, np.float32(row["score"])

    def nothing(image, camera, objects):
        return dict.fromkeys(objects)

    def by_columns(image, camera, objects):
        return {1: np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0.5, 1]])}
"""


@pytest.mark.parametrize("task", ["localisation", "detection"])
def test_a_callable_scores_as_its_file_does(scored, values, parts, tmp_path, task):
    (tmp_path / "mine.py").write_text(textwrap.dedent(ESTIMATOR))
    options = {"path": str(parts / "results.csv"), "log": "calls.json"}
    live = values(scored(poses=None, estimator="mine:replay", options=options, task=task))
    assert live.pop("time_per_image_s") > 0
    assert live == pytest.approx(values(scored(task=task)))
    objects, focal_px, shape, depth_m = json.loads((tmp_path / "calls.json").read_text())[0]
    assert (focal_px, shape, depth_m) == (380, [240, 320, 3], pytest.approx(0.45, abs=0.1))
    counts = [count for _, count in objects]
    assert counts == [None] * 3 if task == "detection" else sum(counts) == 5


@pytest.mark.parametrize(
    ("name", "cause"), [("nothing", "gave none"), ("by_columns", "transposed")]
)
def test_a_callable_without_poses_is_an_error(scored, tmp_path, name, cause):
    (tmp_path / "mine.py").write_text(textwrap.dedent(ESTIMATOR))
    with pytest.raises(InputError, match=cause):
        scored(poses=None, estimator=f"mine:{name}")


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"estimator": "a:b"}, "either"),
        ({"poses": None, "estimator": "megapose"}, "module:callable"),
        ({"cache": True}, "means nothing to saved"),
        ({"task": "detection", "errors": "vsd"}, "alone"),
        ({"vsd_delta_mm": 5}, "needs 'vsd'"),
        ({"objects": {"1": {"shape": "box", "size_m": 0.1}}}, "its own meshes"),
        ({"bop": None, "manifest": "m.json"}, "needs each shape"),
        (
            {"bop": None, "manifest": "m.json", "object": {"shape": "sphere", "size_m": 1}},
            "orientation",
        ),
    ],
)
def test_keys_that_do_not_fit_are_refused(pose_entry, keys, cause):
    with pytest.raises(ValidationError, match=cause):
        pose_entry(**keys)


def test_a_case_is_named_after_its_folder_unless_that_holds_the_suite(pose_entry):
    assert [pose_entry(bop=x).key for x in ("sets/lmo/", ".")] == ["pose/it/lmo", "pose/it/data"]


def test_upside_down_poses_fail_the_baseline(bench, rewritten, parts, tmp_path):
    suite = '[pose.a]\nbop = "${SAMPLE}/perception/parts"\nposes = "changed.csv"\nerrors = "mssd"'
    rewritten(lambda row: {})
    assert bench(suite, "--bg-update-baseline").status == 0
    rewritten(lambda row: {"R": row["R"] * (1, -1, -1)})
    ran = bench(None)
    assert ran.outcomes == {"pose/a/parts": "failed"}
    assert "upside down" in " ".join(ran.output.split())
    assert all("/1" in one["item"] for one in ran.cases["pose/a/parts"]["pictures"])
