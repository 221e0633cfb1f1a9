"""Downloads, from a server on the loopback interface that stands in for the publishers."""

import io
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from workbench.data import (
    DataError,
    DataUnavailableError,
    data_folder,
    download,
    list_datasets,
    load,
    load_dataset,
)

SEEDS = "".join(f"{n}.5\t1\t2\t3\t4\t5\t6\t{n // 70 + 1}\n" for n in range(210)).encode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        content = self.server.files.get(self.path)
        if content is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(content) + self.server.shortfall))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.shortfall = {}, [], 0
        monkeypatch.setenv("WORKBENCH_DATA", str(tmp_path))
        monkeypatch.setenv("WORKBENCH_DATA_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def test_a_file_is_downloaded_once(server, tmp_path):
    server.files["/seeds_dataset.txt"] = SEEDS
    assert not list_datasets()[0].present
    assert load_dataset("seeds").class_counts == {"Canadian": 70, "Kama": 70, "Rosa": 70}
    assert list_datasets()[0].present
    assert "Charytanowicz" in load_dataset("seeds").credit
    assert server.requests == ["/seeds_dataset.txt"]
    assert [path.name for path in tmp_path.rglob("*")] == ["seeds", "seeds_dataset.txt"]


def test_download_false_makes_no_request(server, tmp_path):
    with pytest.raises(DataUnavailableError) as caught:
        load_dataset("seeds", download=False)
    assert str(tmp_path / "seeds" / "seeds_dataset.txt") in str(caught.value)
    assert server.requests == []


@pytest.mark.parametrize(
    ("content", "shortfall", "cause"),
    [
        (None, 0, "404"),
        (SEEDS, 10, "connection closed"),
        (SEEDS, download.MAX_DOWNLOAD_BYTES, "over the limit"),
        (SEEDS.partition(b"\n")[2], 0, r"shape is \(209, 7\)"),
        (SEEDS.replace(b"\t3\n", b"\t2\n", 1), 0, "class counts"),
        (b"<html>Please sign in</html>", 0, "row 1"),
    ],
    ids=["absent", "cut off", "huge", "short", "relabelled", "web page"],
)
def test_a_bad_download_leaves_nothing(server, tmp_path, content, shortfall, cause):
    server.files["/seeds_dataset.txt"], server.shortfall = content, shortfall
    with pytest.raises(DataUnavailableError, match=f"{cause}.*save it as .*seeds_dataset.txt"):
        load_dataset("seeds")
    assert list(tmp_path.iterdir()) == []


def test_an_archive_gives_only_the_catalogued_files(server, tmp_path, monkeypatch):
    entry = next(entry for entry in list_datasets() if entry.name == "bbc")
    monkeypatch.setattr(load, "CATALOGUE", [replace(entry, shape=(2, 3), classes={"a": 1, "b": 1})])
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("x/bbc.mtx", "%%MatrixMarket matrix coordinate real general\n3 2 1\n3 1 4")
        archive.writestr("x/bbc.classes", "%Clusters 2 a,b\n0 0\n1 1\n")
        archive.writestr("x/bbc.terms", "ad\nsale\nboost\n")
        archive.writestr("x/bbc.docs", "one\ntwo\n")
    server.files["/bbc.zip"] = content.getvalue()
    data = load_dataset("bbc")
    assert (data.X[0, 2], data.feature_names[2]) == (4, "boost")
    assert {path.name for path in tmp_path.rglob("*.*")} == {"bbc.mtx", "bbc.classes", "bbc.terms"}


def test_a_damaged_local_copy_is_reported_and_kept(server, tmp_path):
    path = tmp_path / "seeds" / "seeds_dataset.txt"
    path.parent.mkdir()
    path.write_bytes(SEEDS.partition(b"\n")[2])
    with pytest.raises(DataError, match=r"damaged.*should be \(210, 7\)"):
        load_dataset("seeds")
    assert path.exists()
    assert server.requests == []


def test_the_user_cache_is_the_default(tmp_path, monkeypatch):
    monkeypatch.delenv("WORKBENCH_DATA")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert data_folder() == tmp_path / "metric-workbench"
