"""Controls for batching and shuffling. Each keeps its value in the URL."""

import streamlit as st

from tfdebug.analysis.shuffling import Shuffle
from tfdebug.analysis.sizes import LARGEST
from tfdebug.scanning.dataset import Dataset


def pick_batch_size(start: int = 8) -> int:
    return st.number_input("Batch size", 1, LARGEST, start, key="size", bind="query-params")


def pick_buffer() -> int:
    return st.number_input("Shuffle buffer", 1, LARGEST, step=100, key="buffer", bind="query-params", width=220)


def pick_shuffle(dataset: Dataset) -> Shuffle:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        buffer = pick_buffer()
        if dataset.source.kind != "tfrecord" or len(dataset.source.files) < 2:
            return Shuffle(buffer)
        interleave = st.number_input("Shards interleaved", 1, LARGEST, key="interleave", bind="query-params", width=220)
        return Shuffle(buffer, st.toggle("Shuffle the shards", key="files", bind="query-params"), interleave)
