"""Each class's share of the pixels of a dataset's masks."""

from collections.abc import Iterator

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.render.blocks import Block, Heading, Sheet, Text

CLASSES_SHOWN = 20


def pixel_share_blocks(dataset: Dataset) -> Iterator[Block]:
    for mask in dataset.schema.masks:
        if (found := dataset.mask_values(mask.name)) is None:
            continue
        total = np.count_nonzero(found.distinct)
        shown = list(found.shares.items())[:CLASSES_SHOWN]
        rows = [
            {
                **({"class": found.classes.get(value, "not listed")} if found.classes else {}),
                "value": found.spelt(value),
                "pixels": f"{share:.2%}" if share >= 1e-4 else "under 0.01%",
                "masks": f"{np.count_nonzero(found.values == value):,} of {total:,}",
            }
            for value, share in shown
        ]
        yield Heading(f"Classes by pixel in {mask.name}")
        yield Sheet(rows)
        if len(shown) < len(found.shares):
            yield Text(f"The other values cover {max(1 - sum(dict(shown).values()), 0):.2%} of the pixels.", quiet=True)
