import hashlib
import io
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from typer.testing import CliRunner

from graspgym.assets.fetch import fetch
from graspgym.benchmarks.cli.fetch import app
from graspgym.core.errors import GraspGymError

BANANA = "011_banana_google_16k.tgz"
SCAN = "011_banana/google_16k/textured.obj"
NOISE = np.random.default_rng(0).bytes(100_000)


class Publisher(BaseHTTPRequestHandler):
    """Serves `server.files` with ranges and ETags, and hangs up after `server.limit` bytes."""

    def do_GET(self):
        server = self.server
        if (content := server.files.get(self.path.lstrip("/"))) is None:
            return self.send_error(404)
        etag = f'"{hashlib.md5(content).hexdigest()}"'
        resumes = server.ranges and self.headers["Range"] and self.headers["If-Range"] == etag
        start = int(self.headers["Range"][6:-1]) if resumes else 0
        self.send_response(206 if resumes else 200)
        self.send_header("ETag", etag)
        self.send_header("Content-Length", str(len(content) - start))
        self.end_headers()
        server.sent += len(body := content[start:][: server.limit])
        return self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Publisher) as server:
        vars(server).update(files={}, limit=None, sent=0, ranges=True, url=f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def tgz(files, link=None):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        if link:
            entry = tarfile.TarInfo(link[0])
            entry.type, entry.linkname = tarfile.SYMTYPE, link[1]
            archive.addfile(entry)
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def installed(folder):
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return sorted(name for name in names if ".downloads" not in name)


def test_each_publisher_unpacks_where_the_readers_look_and_only_once(server, tmp_path):
    server.files = {
        BANANA: tgz({SCAN: NOISE}),
        "lmo_base.zip": zipped({"lmo/camera.json": "{}"}),
        "lmo_models.zip": zipped({"models/obj_000001.ply": "ply"}),
        "lmo_test_bop19.zip": zipped({"test/000002/scene_camera.json": "{}"}),
        "ec7cbe4c3f3c.zip": zipped({"repo/data/scenes/grasping/3D_scenes/layout_0.xml": "<a/>", "repo/src/a.py": ""}),
    }
    arguments = ["banana", "lmo", "graspa", "--out", str(tmp_path), "--mirror", server.url]
    assert "Unpacked 5" in CliRunner().invoke(app, arguments).output
    assert installed(tmp_path) == [
        "bop/lmo/camera.json",
        "bop/lmo/models/obj_000001.ply",
        "bop/lmo/test/000002/scene_camera.json",
        "graspa/layouts/layout_0.xml",
        f"ycb/{SCAN}",
    ]
    server.files = {}
    assert "Already in" in CliRunner().invoke(app, arguments).output


def test_an_interrupted_download_resumes_without_fetching_a_byte_twice(server, tmp_path):
    server.files, server.limit = {BANANA: tgz({SCAN: NOISE})}, 15_000
    with pytest.raises(GraspGymError, match="again to resume"):
        fetch(["banana"], tmp_path, server.url)
    assert installed(tmp_path) == []
    fetch(["banana"], tmp_path, server.url)
    assert (tmp_path / "ycb" / SCAN).read_bytes() == NOISE
    assert server.sent == len(server.files[BANANA])


@pytest.mark.parametrize("ranges", [True, False])
def test_a_file_that_changed_or_a_server_without_ranges_starts_over(server, tmp_path, ranges):
    server.files, server.limit, server.ranges = {BANANA: tgz({SCAN: NOISE})}, 1000, ranges
    with pytest.raises(GraspGymError):
        fetch(["banana"], tmp_path, server.url)
    server.files, server.limit = {BANANA: tgz({SCAN: NOISE[::-1]})}, None
    fetch(["banana"], tmp_path, server.url)
    assert (tmp_path / "ycb" / SCAN).read_bytes() == NOISE[::-1]


def flipped(content):
    return content[:50_000] + bytes([content[50_000] ^ 1]) + content[50_001:]


@pytest.mark.parametrize(
    ("archive", "message"),
    [
        (lambda: tgz({SCAN: b"", "../../../escaped": b"x"}), "outside its folder"),
        (lambda: tgz({SCAN: b"", "..\\..\\escaped": b"x"}), "outside its folder"),
        (lambda: tgz({SCAN: b""}, link=("011_banana/google_16k", "..")), "is a link"),
        (lambda: tgz({SCAN: bytes(2**25)}), "far more than"),
        (lambda: flipped(tgz({SCAN: NOISE})), "damaged"),
        (lambda: tgz({SCAN: NOISE})[:60_000], "damaged"),
        (lambda: b"<html>Sign in</html>", "damaged"),
        (lambda: tgz({"readme": b""}), "not the archive expected"),
    ],
)
def test_a_bad_archive_leaves_nothing_and_is_fetched_afresh(server, tmp_path, archive, message):
    server.files = {BANANA: archive()}
    with pytest.raises(GraspGymError, match=message):
        fetch(["banana"], tmp_path / "data", server.url)
    assert installed(tmp_path) == []
    server.files = {BANANA: tgz({SCAN: NOISE})}
    assert fetch(["banana"], tmp_path / "data", server.url) == [BANANA]


def test_zips_are_checked_too(server, tmp_path):
    for archive, message in [
        (zipped({str(tmp_path / "absolute"): "x"}), "outside its folder"),
        (flipped(zipped({"lmo/camera.json": NOISE})), "damaged"),
    ]:
        server.files = {"lmo_base.zip": archive}
        with pytest.raises(GraspGymError, match=message):
            fetch(["lmo"], tmp_path / "data", server.url)
    assert installed(tmp_path) == []


def test_a_users_file_is_kept(server, tmp_path):
    (mine := tmp_path / "ycb" / SCAN).parent.mkdir(parents=True)
    mine.write_text("edited")
    server.files = {BANANA: tgz({SCAN: NOISE})}
    fetch(["banana"], tmp_path, server.url)
    assert mine.read_text() == "edited"


@pytest.mark.parametrize(("name", "message"), [("lm0", "Valid names: ycb"), ("graspnet", "own terms"), ("hb", "404")])
def test_what_cannot_be_fetched_says_why(server, tmp_path, name, message):
    with pytest.raises(GraspGymError, match=message):
        fetch([name], tmp_path, server.url)
