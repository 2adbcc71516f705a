import json
import threading

from benchgate import report


def test_a_second_run_waits_until_the_first_has_written_all_of_its_files(
    results, tmp_path, monkeypatch
):
    def named(name):
        return results.model_copy(update={"cases": {f"depth/{name}": results.cases["depth/best"]}})

    arguments = {"args": (named("second_run"), tmp_path), "kwargs": {"with_results": True}}
    second, write = threading.Thread(target=report.write_reports, **arguments), report.write_atomic

    def interrupted(path, text):
        write(path, text)
        if not second.ident:
            second.start()
            second.join(2)

    monkeypatch.setattr(report, "write_atomic", interrupted)
    report.write_reports(named("first_run"), tmp_path, with_results=True)
    second.join()
    assert list(json.loads((tmp_path / "results.json").read_text())["cases"]) == [
        "depth/second_run"
    ]
    assert ["second" in path.read_text() for path in tmp_path.glob("report.t*")] == [True] * 2
