import functools
import hashlib
import http.server
import threading

import pytest

from benchgate.cli.main import main
from benchgate.datasets import Remote, catalogue, download
from benchgate.model.errors import BenchgateError


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.requests.append(self.path)
        fault = self.server.faults.pop() if self.server.faults else None
        if fault == "cut short":
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 99\r\n\r\nhalf")
        elif fault == "busy":
            self.send_error(503)
        elif fault is None:
            super().do_GET()


@pytest.fixture
def serve(monkeypatch):
    """Serve a folder on loopback."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []

    def start(folder):
        handler = functools.partial(QuietHandler, directory=folder)
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
        server.requests, server.option = [], f"--mirror=http://127.0.0.1:{server.server_port}"
        server.faults = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def test_every_address_is_pinned_to_a_commit():
    remotes = [remote for dataset in catalogue().values() for remote in dataset.files]
    assert len({remote.path for remote in remotes}) == len(remotes) == 159
    assert {(len(remote.url.split("/")[5]), len(remote.sha256)) for remote in remotes} == {(40, 64)}


def test_the_fetched_files_run_the_published_suite(
    serve, data, tmp_path, capsys, run_in, monkeypatch
):
    server, folder = serve(data), tmp_path / "fetched"
    assert main(["fetch", f"--to={folder}", server.option]) == 0
    printed = capsys.readouterr()
    assert "licence: CC BY-NC-SA 3.0" in printed.out
    assert "100%" in printed.err

    server.requests.clear()
    (folder / "ethucy/biwi_eth.txt").write_text("damaged")
    assert main(["fetch", f"--to={folder}", server.option]) == 0
    assert server.requests == ["/ethucy/biwi_eth.txt"]

    monkeypatch.setenv("BENCHGATE_DATA", str(folder))
    run = run_in(
        tmp_path, "benchgate", "run", "published", "-k", "gpnet or eth or hsv or da3 or sdd"
    )
    assert run.status == 0


@pytest.mark.parametrize(("content", "message"), [("tampered", "SHA256"), (None, "404")])
def test_a_wrong_or_absent_file_is_an_error_and_leaves_nothing(
    serve, tmp_path, capsys, content, message
):
    (tmp_path / "server/ethucy").mkdir(parents=True)
    if content:
        (tmp_path / "server/ethucy/biwi_eth.txt").write_text(content)
    assert main(["fetch", "ethucy", f"--to={tmp_path}/to", serve(tmp_path / "server").option]) == 2
    assert message in capsys.readouterr().err
    assert not [path for path in (tmp_path / "to").rglob("*") if path.is_file()]


def test_listing_downloads_nothing_and_a_misspelt_name_is_caught(serve, tmp_path, capsys):
    server = serve(tmp_path)
    assert main(["fetch", "--list", server.option]) == 0
    assert main(["fetch", "ethucyy", server.option]) == 2
    assert "did you mean 'ethucy'" in capsys.readouterr().err
    assert not server.requests


def test_a_passing_error_is_retried_and_the_file_has_the_usual_permissions(
    serve, tmp_path, monkeypatch
):
    monkeypatch.setattr("benchgate.datasets._PAUSES_S", (0, 0, 0))
    (tmp_path / "a.txt").write_text("whole")
    server = serve(tmp_path)
    remote = Remote("a.txt", "", 5, hashlib.sha256(b"whole").hexdigest(), "")
    arguments = ([remote], tmp_path / "to", server.option.removeprefix("--mirror="), lambda _: None)
    server.faults += ["busy"] * 4
    with pytest.raises(BenchgateError, match="503"):
        download(*arguments)
    server.faults += ["busy", "hang up", "cut short"]
    download(*arguments)
    assert (tmp_path / "to/a.txt").read_text() == "whole"
    assert (tmp_path / "to/a.txt").stat().st_mode == (tmp_path / "a.txt").stat().st_mode
