"""A dataset that is empty, and records that `ignore_errors` drops."""

from collections.abc import Iterator, Sequence

from tfdebug.findings import Cause, Property
from tfdebug.results import Location
from tfdebug.text import counted, shape_text
from tfdebug.tracing.adapter.nodes import NodeKind
from tfdebug.tracing.audit.checks.check import Found, PipelineCheck
from tfdebug.tracing.capture.attempt import Attempt
from tfdebug.tracing.capture.origins import Origins
from tfdebug.tracing.capture.probes import Blame, Probe, every_probe
from tfdebug.tracing.capture.replay import endless_repeats
from tfdebug.tracing.failures.failure import error_on, words_of
from tfdebug.tracing.failures.files import unmatched
from tfdebug.tracing.fixes import rewrites
from tfdebug.tracing.fixes.rewrites import Suggestion

SIEVES = ("filter", "flat_map", "interleave")


@PipelineCheck(
    "empty_dataset",
    Property.COMPLETENESS,
    "error",
    why="A loop over it ends at once, without an error; after repeat, it hangs.",
    advice="Check the files or the values that it is given.",
    cause=Cause.EMPTY,
    needs_epochs=True,
    despite_errors=True,
)
def empty_dataset(check: PipelineCheck, tried: Attempt) -> Iterator[Found]:
    if tried.error or (probe := tried.roots[0]).count:
        return
    if tried.rest:
        if tried.rest.is_finished and not tried.rest.elements:
            found = _first_empty(probe, tried)
            if not endless_repeats(found) or found.node.name in SIEVES:  # more passes would fill a batch
                yield _emptied(check, found, [tried.length_of(source) for source in found.inputs])
        return
    is_whole = probe.total == 0
    repeats = probe.run.repeats
    while empty := [source for source in probe.inputs if not source.count and (source.total == 0 or not is_whole)]:
        probe = empty[0]
    # Under repeat, a stage that lets nothing through never ends. One whole pass shows that.
    has_seen_all = bool(repeats) and all(repeat.inputs[0].per_pass for repeat in repeats)
    if is_whole or (has_seen_all and probe.node.name in SIEVES):
        yield _emptied(check, probe, [source.count for source in probe.inputs])


def _first_empty(probe: Probe, tried: Attempt) -> Probe:
    empty = (source for source in probe.inputs if not source.count and tried.length_of(source) == 0)
    return next((_first_empty(source, tried) for source in empty), probe)


def _emptied(check: PipelineCheck, probe: Probe, taken: Sequence[int | None]) -> Found:
    if (not probe.inputs or probe.kind is NodeKind.READER) and (verdict := unmatched()):
        suspect = verdict.suspect
        message = f"The dataset is empty. {suspect.message}"
        return check.found(probe.call, message, *verdict.fixes, fix=suspect.fix, cause=suspect.cause)
    given = "elements" if None in taken or endless_repeats(probe) else counted(sum(filter(None, taken)), "element")
    what = f"takes {given} and yields none" if probe.inputs else "yields nothing"
    detail, advice = _why_empty(probe)
    batches = rewrites.written(probe.call) if probe.node.name == "batch" else []
    keep = Suggestion("Keep the short batch.", [batch.with_argument(1, "drop_remainder", "False") for batch in batches])
    message = f"The dataset is empty: {probe.call} {what}. {detail}".strip()
    return check.found(probe.call, message, keep, fix=advice or check.advice)


def _why_empty(probe: Probe) -> tuple[str, str]:
    """What the stage does, and the advice."""
    if probe.kind is NodeKind.BATCH:
        return f"They do not fill a batch of {probe.node.size}, and drop_remainder drops them.", "Use a smaller batch."
    if probe.kind is NodeKind.EXPAND:
        shapes = [f" The first is {shape_text(part.shapes[0])}." for part in probe.inputs[0].parts if part.is_image]
        detail = "Its function returns an empty dataset for every element." + "".join(shapes[:1])
        return detail, "Check how the pieces are counted: tf.shape(image) is [height, width, channels], in that order."
    return {
        "filter": ("Its test is false for every element.", "Check the test against the values in the stage before."),
        "skip": (f"It skips {probe.node.size}.", "Skip fewer than there are."),
        "take": (f"It takes {probe.node.size}.", "Take at least one."),
        "ignore_errors": ("Every element raises an error.", "Remove ignore_errors to see the error."),
    }.get(probe.node.name, ("", ""))


@PipelineCheck(
    "ignored_errors",
    Property.COMPLETENESS,
    "warning",
    why="Training never sees them, and nothing says so.",
    advice="Mend or remove those records.",
    needs_epochs=True,
    despite_errors=True,
)
def ignored_errors(check: PipelineCheck, tried: Attempt) -> Iterator[Found]:
    for probe in every_probe([tried.closer] if tried.closer else tried.roots, "ignore_errors"):
        hidden = tried.rest.ignored.get(probe.route, 0) if tried.rest and not probe.outer else 0
        if hidden and not probe.swallowed:
            message = f"{probe.call} hides {counted(hidden, 'error')}. The time ended before they were located."
            yield check.found(probe.call, message, count=hidden)
        if not probe.swallowed:
            continue
        origins = Origins()
        first = probe.swallowed[0]
        locations = list(dict.fromkeys(place for blame in probe.swallowed for place in _dropped(blame, origins)))
        count = len(locations) or len(probe.swallowed)
        message = f"{probe.call} drops {counted(count, 'record')} after an error in {first.probe.call}."
        if first.probe.kind is NodeKind.READER:
            message += " A damaged record takes the rest of its file with it."
        elif first.probe.kind is NodeKind.MAP and (error := error_on(first.probe, first.values)):
            message += f" The first error: {words_of(error)}"
        if probe.has_unseen_records and hidden > len(probe.swallowed):
            message += f" It hides {counted(hidden - len(probe.swallowed), 'more error')} in the rest of the data."
        yield check.found(probe.call, message, count=count, locations=locations)


def _dropped(blame: Blame, origins: Origins) -> Iterator[Location]:
    if blame.probe.kind is NodeKind.READER and blame.reading:
        name, number = blame.reading
        last = len(origins.offsets(origins.record(blame.probe, name, number).file))
        yield from (origins.record(blame.probe, name, later) for later in range(number, max(last, number + 1)))
    elif blame.probe.kind is NodeKind.SOURCE:
        yield from origins.of_blame(blame)
    for item in blame.items:
        records = origins.of([item])
        yield from records if item.probe.kind is NodeKind.BATCH else records[:1]
