from dataclasses import replace

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.runtime.device import Choice
from tfdebug.schema.feature import Feature
from tfdebug.tools.batches.buckets import choose_buckets
from tfdebug.tools.batches.epoch import Epoch, typical_size
from tfdebug.tools.batches.real_batch import run_batch
from tfdebug.tools.batches.report import BUCKET_COUNTS, FITS, STRATEGIES, BatchReport, can_resize, recommend
from tfdebug.tools.batches.shuffling import Shuffle, mixing
from tfdebug.tools.batches.steps import Batching, batch_program
from tfdebug.tools.load import Sources, load
from tfdebug.tools.scope import unreadable_records
from tfdebug.tools.sizes import LARGEST, Size, check_choice, parse_pixels
from tfdebug.tools.verify.verification import verify_resize


def batch(
    sources: Sources,
    feature: str | None = None,
    size: int = 32,
    strategy: str = "plain",
    *,
    drop_remainder: bool = False,
    buckets: int | None = None,
    resize_to: Size | None = None,
    fit: str = "stretch",
    shuffle: int = 1,
    shuffle_files: bool = False,
    interleave: int = 1,
    seed: int = 0,
    run: int | None = None,
    verify: bool = False,
    device: Choice = "auto",
) -> BatchReport:
    """Predict a whole epoch under one strategy, beside the others.

    Args:
        sources: Files, folders, patterns or URLs, or a dataset from `load`.
        feature: The feature to batch; by default the main one.
        size: The batch size.
        strategy: "plain", "padded", "ragged", "bucket", "resize" or "single".
        drop_remainder: Discard the batches that are not full.
        buckets: How many, for "bucket"; by default the fewest that halve the padding.
        resize_to: The height and width for "resize"; by default the median.
        fit: How "resize" treats proportions: "stretch", "pad" or "crop".
        shuffle: The size of the shuffle buffer.
        shuffle_files: Shuffle the order of the shards.
        interleave: How many shards are read at once.
        seed: Of the simulated shuffle.
        run: The number of a batch to put through real tf.data as well.
        verify: Also resize every image for real.
        device: Where `verify` runs.

    Returns:
        Whether the epoch runs, its shapes and costs under each strategy, a recommendation, and the code.

    >>> from tfdebug.lessons.demo import demo_folder
    >>> batch(demo_folder(), size=8).runs, batch(demo_folder(), size=8, strategy="padded").batches
    (False, 8)
    """
    dataset = load(sources)
    chosen = named_or_main(dataset, feature)
    order = Shuffle(shuffle or 1, shuffle_files, interleave, seed)
    _check(dataset, chosen, size, strategy, buckets, fit)
    epoch = dataset.remember(("epoch", chosen.name, order), lambda: Epoch(dataset, chosen, order))
    plans = _plans(epoch, Batching("plain", size, drop_remainder), buckets, resize_to)
    outcomes = {plan: epoch.predict(plan) for plan in plans}
    plan = next(plan for plan in plans if plan.strategy == strategy and plan.fit in (None, fit))
    failure = outcomes[plan].first_failure
    return BatchReport(
        **vars(outcomes[plan]),
        feature=chosen.name,
        records=dataset.records,
        plan=plan,
        locations=dataset.locations(np.array([*map(dataset.table.row, failure.records if failure else ())], int)),
        unreadable=unreadable_records(dataset, chosen),
        comparison=list(outcomes.values()),
        plans=list(outcomes),
        recommended=recommend(epoch, outcomes),
        mixing=mixing(dataset, size, order),
        simulated=order.is_random,
        code=batch_program(dataset, chosen, plan).ordered(order.buffer, shuffle_files, interleave).module,
        coverage=dataset.coverage,
        dataset=dataset,
        epoch=epoch,
        verified=verify_resize(dataset, chosen, plan, device) if verify else None,
        real=None if run is None else run_batch(epoch, plan, run),
    )


def named_or_main(dataset: Dataset, name: str | None) -> Feature:
    if dataset.main_feature is None:
        raise TfdebugError(f"{dataset.source.names[0]} has no records with features.")
    return dataset.main_feature if name is None else dataset.feature(name)


def _check(dataset: Dataset, feature: Feature, size: int, strategy: str, buckets: int | None, fit: str) -> None:
    check_choice("strategy", strategy, STRATEGIES)
    check_choice("fit", fit, FITS)
    if not dataset.records:
        raise TfdebugError(f"{dataset.source.names[0]} has no records to batch.")
    if not 1 <= size <= LARGEST:
        raise TfdebugError(f"The batch size must be from 1 to {LARGEST:,}, not {size}.")
    if buckets is not None and not 1 <= buckets <= BUCKET_COUNTS[-1]:
        raise TfdebugError(f"The number of buckets must be from 1 to {BUCKET_COUNTS[-1]}, not {buckets}.")
    if strategy == "resize" and not can_resize(feature):
        raise TfdebugError(
            f"{dataset.source.names[0]}: {feature.name} is read as {feature.reading}, which is not an image "
            "that TensorFlow can resize. Pad or bucket it, or give it another reading."
        )


def _plans(epoch: Epoch, base: Batching, buckets: int | None, resize_to: Size | None) -> list[Batching]:
    """Every strategy that the feature allows."""
    plans = [replace(base, strategy=name) for name in ("plain", "padded", "ragged")]
    plans.append(_bucket_plan(epoch, base, buckets))
    if can_resize(epoch.feature):
        target = parse_pixels(resize_to, "size to resize to") if resize_to else _typical_size(epoch)
        plans += [replace(base, strategy="resize", resize_to=target, fit=each) for each in FITS]
    return [*plans, replace(base, strategy="single", size=1)]


def _bucket_plan(epoch: Epoch, base: Batching, count: int | None) -> Batching:
    """By default, the fewest buckets that halve the waste of plain padding."""
    shapes, _, counts = epoch.distinct

    def with_buckets(count: int) -> Batching:
        key = ("buckets", epoch.feature.name, count)
        buckets = epoch.dataset.remember(key, lambda: choose_buckets(shapes, counts, count))
        return replace(base, strategy="bucket", buckets=buckets)

    if count:
        return with_buckets(count)
    goal = epoch.predict(replace(base, strategy="padded")).padding_fraction / 2
    enough = (plan for plan in map(with_buckets, BUCKET_COUNTS) if epoch.predict(plan).padding_fraction <= goal)
    return next(enough, None) or with_buckets(BUCKET_COUNTS[-1])


def _typical_size(epoch: Epoch) -> tuple[int, int]:
    axis = epoch.feature.height_axis or 0
    return typical_size(epoch.sides[axis : axis + 2].T, np.where(epoch.unreadable, 0, epoch.distinct.counts))
