"""`tfdebug.dashboard` in a real kernel, with its cell's output in a real browser."""

import os
import signal
from urllib.parse import urlsplit

import psutil
from jupyter_client.manager import start_new_kernel
from playwright.sync_api import expect

from tests.browser.conftest import ROOT
from tests.browser.test_server import listening_on, wait_until
from tests.support import write
from tests.web_server import web_server


def output_of(client, code):
    messages = []
    client.execute_interactive(code, output_hook=messages.append, timeout=120)
    return next(message["content"] for message in messages if message["msg_type"] in ("execute_result", "error"))


def test_the_dashboard_in_a_cell(page, tmp_path):
    write(tmp_path / "a.tfrecord", [{"x": bytes(range(96))}] * 7)
    manager, client = start_new_kernel(cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(ROOT)})
    kernel = psutil.Process(manager.provisioner.pid)
    try:
        with web_server(tmp_path) as web:
            web.gate = lambda request: None if "hunter2" in request.path else 403
            assert "does not exist" in output_of(client, "import tfdebug; tfdebug.dashboard('nothing')")["evalue"]
            manager.interrupt_kernel()
            loaded = "tfdebug.load('a.tfrecord', read_as={'x': 'raw uint8 4x8x3'})"
            cells = [
                output_of(client, f"tfdebug.dashboard({source}, page='Records')")["data"]
                for source in (loaded, repr(f"{web.url}/a.tfrecord?sig=hunter2"))
            ]
            assert "hunter2" not in str(cells)
            page.set_content("".join(cell["text/html"] for cell in cells))
            for number, text in enumerate(["[4, 8, 3]", "1 to 7 of 7 records"]):
                expect(page.locator("iframe").nth(number).content_frame.get_by_test_id("stMain")).to_contain_text(text)

        (place,) = {urlsplit(frame.url).netloc for frame in page.main_frame.child_frames}
        assert listening_on(place) == {"127.0.0.1"}
        (server,) = [child for child in kernel.children() if "tfdebug.ui.server.kernel_child" in child.cmdline()]
        kernel.send_signal(signal.SIGKILL)
        wait_until(lambda: not server.is_running() or server.status() == psutil.STATUS_ZOMBIE)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
