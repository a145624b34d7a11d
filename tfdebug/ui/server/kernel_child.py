"""The server of `tfdebug.dashboard`. It answers each line from the kernel, and stops when that pipe closes."""

import contextlib
import json
import os
import queue
import signal
import sys
import threading
import time
from typing import IO, Any

import streamlit as st
from streamlit import runtime

from tfdebug import storage
from tfdebug.errors import TfdebugError
from tfdebug.labels.joining.choosing import AmbiguousLabels
from tfdebug.ui.server import jobs, settings
from tfdebug.ui.server.serve import serve
from tfdebug.ui.server.settings import Settings

STOPPING_SECONDS = 10


def _listen(requests: "queue.Queue[str]") -> None:
    with open(os.dup(0), encoding="utf-8") as pipe:  # a thread that waits on sys.stdin would hold up the exit
        for line in pipe:
            requests.put(line)
    signal.raise_signal(signal.SIGTERM)
    time.sleep(STOPPING_SECONDS)
    os._exit(1)


def _answer(requests: "queue.Queue[str]", replies: IO[str]) -> None:
    while not runtime.exists() or runtime.get_instance().state == runtime.RuntimeState.INITIAL:
        time.sleep(0.05)  # until then the port is not settled
    while True:
        request = json.loads(requests.get())
        replies.write(json.dumps({"number": request["number"], **_opened(request["names"], request["labels"])}) + "\n")
        replies.flush()


def _opened(names: list[str], labels: list[str]) -> dict[str, Any]:
    try:
        sources = tuple(map(storage.normalise, names))
        if sources and not labels:
            with contextlib.suppress(AmbiguousLabels):  # the page offers the choice
                jobs.open_scan(sources, Settings())
    except Exception as error:  # the kernel is waiting, whatever went wrong
        return {"error": str(error) if isinstance(error, TfdebugError) else repr(error)}
    settings.named_later.update(sources, labels)
    return {"port": st.get_option("server.port"), "names": sources}


def main() -> None:
    replies = open(os.dup(1), "w", encoding="utf-8")  # noqa: SIM115
    os.dup2(sys.stderr.fileno(), 1)  # all else that is printed goes to the log
    requests: queue.Queue[str] = queue.Queue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    threading.Thread(target=_answer, args=(requests, replies), daemon=True).start()
    serve(Settings(), browser=False)


if __name__ == "__main__":
    main()
