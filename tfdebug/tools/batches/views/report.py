"""An epoch, one real batch of it, and the mix of its classes."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from tfdebug.findings import Cause
from tfdebug.render.blocks import Block, Code, Facts, Heading, Section, Sheet, Text, Verdict
from tfdebug.render.records import location_table
from tfdebug.render.result import claim
from tfdebug.text import counted, shape_text, size_text
from tfdebug.tools.batches.epoch import BatchFailure, Prediction
from tfdebug.tools.batches.report import BatchReport
from tfdebug.tools.batches.shuffling import split_rows
from tfdebug.tools.batches.steps import has_mixed_channels
from tfdebug.tools.batches.views.mixing import mixing_view
from tfdebug.tools.batches.views.one_batch import BatchImage, Remedies, costs
from tfdebug.tools.batches.views.real_batch import real_batch_view
from tfdebug.tools.batches.views.strip import EpochStrip
from tfdebug.tools.verify.report import unread_notes, verification

UNREADABLE = {
    Cause.MISSING_FEATURE: "does not have the feature",
    Cause.BAD_IMAGE: "holds no image that TensorFlow decodes",
    Cause.WRONG_SIZE: "does not fit the feature's reading",
}
MOST_UNFOLDED = 8


def view(report: BatchReport) -> Iterator[Block]:
    yield from answer(report)
    yield from verification(report.verified)
    if report.batches:
        number = report.real.batch if report.real else report.telling_batch
        yield EpochStrip(report.epoch, report.plan, number)
        yield from real_batch_view(report.real) if report.real else [BatchImage(report.epoch, report.plan, number)]
        yield from remedies(report, number)
    yield from details(report)
    yield from comparison(report)
    if report.mixing:
        yield Heading("Classes over the epoch")
        yield from mixing_view(report.mixing)
    yield Code(report.code, folded="Show code")


def answer(report: BatchReport) -> Iterator[Block]:
    """The headline, and what else stops the pipeline."""
    yield next(_claim(report))
    if report.first_failure and report.stop:
        yield Verdict("error", f"Whatever the strategy, {report.stop}")


def _claim(report: BatchReport) -> Iterator[Block]:
    batches = counted(report.batches, "batch", "batches")
    subject = f"{report.feature}: {_name(report.strategy, report.fit)} batches of {report.plan.size:,}"
    splits = len(split_rows(report.dataset))
    scope = f" The figures are for the {splits:,} splits together, each batched on its own." if splits > 1 else ""
    if failure := report.first_failure:
        headline = f"{subject} fail in {report.failing_batches:,} of {batches}. {_why(failure)}{scope}"
        return claim(report, "error", headline)
    if report.stop:
        return claim(report, "error", f"{subject} would fit, but {report.stop}")
    if report.real and report.real.error:
        return claim(report, "error", f"{subject} would fit, but TensorFlow raises on batch {report.real.batch:,}.")
    if report.batches:
        last = counted(report.last_batch, "record")
        return claim(report, "success", f"{subject} run: {batches}, the last with {last}.{scope}")
    why = f"drop_remainder discards all {report.records:,} records"
    return claim(report, "warning", f"{subject} give nothing: {why}.{scope}")


def remedies(report: BatchReport, number: int, query: Mapping[str, str] | None = None) -> Iterator[Block]:
    """Nothing where all the shapes agree, or a batch is one record."""
    if (~report.epoch.unreadable).sum() > 1 and report.plan.size > 1:
        yield Remedies(report, number, query or {})


def details(report: BatchReport) -> Iterator[Block]:
    yield from unread_notes(report)
    yield from _cautions(report)
    best = report.recommended
    yield Verdict("info", f"Recommended: {_name(best.strategy, best.fit)}. {best.why}")
    facts = {"Static shape": shape_text(report.static_shape)}
    if report.runs:
        facts |= {"Batch shapes": f"{report.distinct_shapes:,}", "Padding": f"{report.padding_fraction:.1%}"}
        facts |= {"Mean batch": size_text(report.mean_bytes), "Peak batch": size_text(report.peak_bytes)}
    yield Facts(facts | {"drop_remainder discards": counted(report.remainder, "record")})
    if failure := report.first_failure:
        yield from location_table(report.dataset, report.locations)
        if others := [other | {"shape": shape_text(other["shape"])} for other in failure.others]:
            yield Section(
                "The other elements that differ", lambda: [Sheet(others)], opened=len(others) <= MOST_UNFOLDED
            )
    yield from itertools.islice(_claim(report), 1, None)


def comparison(report: BatchReport) -> Iterator[Block]:
    yield Heading("Every strategy, over the whole epoch")
    yield Sheet([_row(report, outcome) for outcome in report.comparison])
    yield Text("Each distinct batch shape retraces a tf.function. Bytes count this feature alone.", quiet=True)
    if (buckets := report.plan.buckets) and buckets.axes:
        bounds = ", ".join(" × ".join(map(str, bound)) for bound in buckets.bounds)
        yield Text(f"{counted(len(buckets.bounds), 'bucket')}, for sizes up to: {bounds}.")
    shapes = [{"tf.shape": shape_text(row["shape"]), "batches": row["batches"]} for row in report.dynamic_shapes]
    if shapes:
        yield Section("The commonest batch shapes", lambda: [Sheet(shapes)])


def _name(strategy: str, fit: str | None) -> str:
    return f"{strategy} ({fit})" if fit else strategy


def _why(failure: BatchFailure) -> str:
    start = f"The first is batch {failure.batch:,}:"
    if failure.cause in UNREADABLE:
        return f"{start} record {failure.records[0]} {UNREADABLE[failure.cause]}."
    pair = zip(failure.records, failure.shapes, strict=True)
    first, other = (f"(record {number}) is {shape_text(shape)}" for number, shape in pair)
    why = f"{start} element 0 {first}, but element {failure.element} {other}."
    if failure.others:
        why += f" {counted(len(failure.others), 'more differs', 'more differ')}, and TensorFlow may name any of them."
    return why


def _cautions(report: BatchReport) -> Iterator[Block]:
    if report.scrambled_batches:
        yield Verdict(
            "warning",
            f"In {counted(report.scrambled_batches, 'batch', 'batches')}, the shapes differ but hold equally many "
            "values. Where batch() directly follows map(), TensorFlow raises nothing there and scrambles the pixels.",
        )
    if report.plan.drop_remainder and report.batches and len(names := split_rows(report.dataset)) > 1:
        for name, batches in zip(names, report.epoch.cut(report.plan).batches_a_split, strict=True):
            if not batches:
                yield Verdict("warning", f"The split {name} gives nothing: drop_remainder discards all its records.")
    epoch = report.epoch
    if has_mixed_channels(epoch.feature) and not epoch.unreadable.all():
        channels = epoch.sides[-1]
        effect = "turns grey ones red" if 1 in channels and channels.max() >= 3 else "adds channels of zeros"
        yield Verdict(
            "warning",
            f"The images differ in their number of channels, so padding {effect}. Resizing converts to RGB "
            "here. For the other strategies, read the feature with 3 channels.",
        )
    if report.simulated:
        yield Text("The order is a simulation of this shuffle, so a real run's batches will differ.", quiet=True)


def _row(report: BatchReport, outcome: Prediction) -> dict[str, Any]:
    row: dict[str, Any] = {"strategy": _name(outcome.strategy, outcome.fit), "runs": "yes"}
    row |= {"batches": outcome.batches, "static shape": shape_text(outcome.static_shape)}
    if outcome.first_failure:
        return row | {"runs": f"no: batch {outcome.first_failure.batch:,}"}
    if report.stop:
        row["runs"] = "no: a bad record"
    elif report.real and report.real.error and (outcome.strategy, outcome.fit) == (report.strategy, report.fit):
        row["runs"] = f"no: batch {report.real.batch:,}"
    return row | {
        "usual shape": shape_text(outcome.dynamic_shapes[0]["shape"]) if outcome.batches else "",
        "last": outcome.last_batch,
        "remainder": outcome.remainder,
        "shapes": outcome.distinct_shapes,
        "cost": ", ".join(f"{share:.1%} {name}" for name, share in costs(outcome).items()) or "none",
        "mean": size_text(outcome.mean_bytes),
        "peak": size_text(outcome.peak_bytes),
    }
