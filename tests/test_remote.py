"""Remote sources, from servers that the tests start on loopback."""

import functools
import http.server
import re
import threading
from pathlib import Path

import numpy as np
import pytest

import tfdebug
from tests.browser.driver import free_port
from tests.support import cli, write
from tfdebug.errors import ReadError
from tfdebug.lessons.scenes import encode, scene


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("remote")
    records = [{"image": encode(scene(n, 40, 60)), "label": n % 2} for n in range(12)]
    write(folder / "shards/train-00000-of-00002.tfrecord", records[:6])
    write(folder / "shards/train-00001-of-00002.tfrecord", records[6:], "GZIP")
    (folder / "shards/label_map.pbtxt").write_text('item { id: 0 name: "even" } item { id: 1 name: "odd" }')
    write(folder / "large.tfrecord", [{"data": bytes([n]) * 100_000} for n in range(100)])
    for n in range(4):
        (folder / f"images/class {n % 2}").mkdir(parents=True, exist_ok=True)
        (folder / f"images/class {n % 2}/{n}.jpg").write_bytes(records[n]["image"])
    np.savez(folder / "arrays.npz", x=np.arange(20).reshape(10, 2))
    return folder


class Ranges(http.server.SimpleHTTPRequestHandler):
    """Serves byte ranges, and breaks off the next `server.drops` of them."""

    def do_GET(self):
        path, asked = (
            Path(self.translate_path(self.path)),
            re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or ""),
        )
        if not asked or not path.is_file() or self.server.ignores_ranges:
            return super().do_GET()
        start, body = int(asked[1]), path.read_bytes()[int(asked[1]) : int(asked[2]) + 1]
        self.send_response(206)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Range", f"bytes {start}-{start + len(body) - 1}/{path.stat().st_size}")
        self.end_headers()
        if self.server.drops and len(body) > 2000:
            self.server.drops -= 1
            body = body[: len(body) // 2]
        self.server.sent += len(body)
        return self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def web(data):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Ranges, directory=data))
    vars(server).update(drops=0, sent=0, ignores_ranges=False, url=f"http://127.0.0.1:{server.server_port}")
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture(scope="module")
def bucket(data):
    import fsspec
    from moto.server import ThreadedMotoServer

    port = free_port()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", endpoint := f"http://127.0.0.1:{port}")
        server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
        server.start()
        store = fsspec.filesystem("s3", endpoint_url=endpoint)
        store.mkdir("bucket")
        store.put(f"{data}/", "bucket/", recursive=True)
        yield "s3://bucket"
        server.stop()


def summary(source):
    report = tfdebug.scan(source, quick=True)
    shown = tfdebug.show(report.dataset, report.records - 1)
    return (
        report.records,
        report.features,
        report.labels,
        report.splits,
        [f.code for f in report.findings],
        shown.features,
    )


NAMES = ["shards", "shards/train*", "shards/train@2.tfrecord", "large.tfrecord", "images", "arrays.npz"]


@pytest.mark.parametrize("name", NAMES)
def test_s3_reads_as_the_local_files_do(data, bucket, name):
    assert summary(f"{bucket}/{name}") == summary(f"{data}/{name}")


@pytest.mark.parametrize("name", NAMES)
def test_http_reads_as_the_local_files_do(data, web, name):
    assert summary(f"{web.url}/{name}") == summary(f"{data}/{name}")


def test_the_pixel_pass_reads_remote_images(data, bucket):
    remote, local = (tfdebug.scan(f"{root}/shards").to_dict() for root in (bucket, data))
    assert repr(remote).replace(bucket, "") == repr(local).replace(str(data), "")


def test_a_scanned_source_is_read_in_small_ranges(web):
    tfdebug.load(f"{web.url}/large.tfrecord")
    web.sent = 0
    dataset = tfdebug.load(f"{web.url}/large.tfrecord")
    assert web.sent < 3_000_000
    web.sent = 0
    assert dataset.read([70])[0].payload.count(70) >= 100_000
    assert web.sent < 101_000


def test_a_dropped_connection_is_retried(web):
    web.drops = 2
    dataset = tfdebug.load(f"{web.url}/large.tfrecord")
    assert (dataset.records, dataset.table.damaged, web.drops) == (100, [], 0)


def test_a_connection_that_keeps_dropping_is_a_read_error_and_never_damage(web):
    web.drops = 1000
    with pytest.raises(ReadError, match=r"large\.tfrecord"):
        tfdebug.load(f"{web.url}/large.tfrecord")
    web.drops = 0
    assert tfdebug.load(f"{web.url}/large.tfrecord").table.damaged == []


def test_a_server_without_ranges_is_named_as_the_cause(web):
    web.ignores_ranges = True
    with pytest.raises(ReadError, match="range requests"):
        tfdebug.load(f"{web.url}/large.tfrecord")


def test_absent_files_and_servers(web, bucket):
    assert "does not exist" in cli("scan", f"{web.url}/nothing.tfrecord")[2]
    assert "does not exist" in cli("scan", f"{bucket}/nothing.tfrecord")[2]
    assert "Could not read" in cli("scan", f"http://127.0.0.1:{free_port()}/a.tfrecord")[2]
