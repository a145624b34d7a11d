"""Which stages shuffle a dataset, and whether it needs them to."""

from tfdebug.tracing.adapter.nodes import CACHES, PICKS, NodeKind
from tfdebug.tracing.audit.checks.structure import earlier_batch
from tfdebug.tracing.audit.records import unfed
from tfdebug.tracing.audit.roles import Side, roles
from tfdebug.tracing.budget import HELD_BYTES
from tfdebug.tracing.capture.attempt import Attempt
from tfdebug.tracing.capture.graphs import op_types
from tfdebug.tracing.capture.probes import Probe, every_probe
from tfdebug.tracing.capture.replay import endless_repeats
from tfdebug.tracing.fixes import rewrites
from tfdebug.tracing.fixes.rewrites import Suggestion
from tfdebug.tracing.report import Purpose
from tfdebug.tracing.script.recording import Call


def is_shuffle(probe: Probe) -> bool:
    return probe.node.name == "shuffle" or (probe.node.name == "list_files" and probe.node.size > 0)


def shuffles_of(tried: Attempt) -> list[Probe]:
    return list(filter(is_shuffle, every_probe(tried.roots)))


def shuffle_of(probe: Probe) -> Probe | None:
    """The latest stage that shuffles its elements, and not only the files that they were read from."""
    if is_shuffle(probe):
        return probe
    earlier = () if probe.kind in (NodeKind.READER, NodeKind.EXPAND) else probe.inputs
    return next(filter(None, map(shuffle_of, earlier)), None)


def batch_shuffles(tried: Attempt) -> list[tuple[Probe, Probe]]:
    """Each shuffle that moves whole batches of examples that nothing has shuffled, with the stage that made them."""
    pairs = ((probe, earlier_batch(probe)) for probe in tried.probes("shuffle") if tried.feed.has_stages)
    return [(probe, batch) for probe, batch in pairs if batch and not shuffle_of(batch.inputs[0])]


def discarded_shuffle(tried: Attempt) -> Call | None:
    """A `shuffle` of one of its stages whose result nothing uses."""
    stages = {id(probe.node.dataset) for probe in tried.probes()}
    used = {id(source) for node, _ in unfed(tried, *{call.name for _, call in tried.made}) for source in node.inputs}
    lone = ((node, call) for node, call in unfed(tried, "shuffle") if id(node.dataset) not in used)
    return next((call for node, call in lone if node.inputs and id(node.inputs[0]) in stages), None)


def is_for_training(tried: Attempt) -> bool:
    """Where nothing says so, a pipeline shows it by a `shuffle` of the user's, by augmenting or by repeating."""
    if tried.feed.purpose is not Purpose.UNKNOWN:
        return tried.feed.purpose is Purpose.TRAINING
    shuffles = any(probe.call.name == "shuffle" for probe in shuffles_of(tried))
    augments = any("Random" in op for probe in tried.probes(NodeKind.MAP) for op in op_types(probe))
    return shuffles or augments or bool(endless_repeats(tried.root) or discarded_shuffle(tried))


def may_need_order(tried: Attempt) -> bool:
    """Windows of a series, or a model that carries its state from batch to batch."""
    layers = getattr(tried.training.model, "layers", ())
    if any(getattr(layer, "stateful", False) for layer in layers):
        return True
    inputs = (role for role in roles(tried, Side.INPUT) if role.rows and "float" in role.part.dtype)
    if any(hasattr(layer, "stateful") for layer in layers) and any(role.rows[0].ndim == 2 for role in inputs):
        return True
    return any(probe.node.name == "window" or "timeseries" in probe.call.name for probe in tried.probes())


def full_shuffles(tried: Attempt, length: int) -> list[Suggestion]:
    """Ways to shuffle every example: before the stages that make them large, else before the batch."""
    advice = "Shuffle all of the examples before batching them."
    if not tried.feed.has_stages:
        fits = rewrites.written(tried.training.call)
        return [
            Suggestion(advice, [fit.with_argument(8, "shuffle", "True")]) for fit in fits if fit.argument(8, "shuffle")
        ]
    stages = tried.probes()
    shared = {id(probe.node.dataset) for other in tried.all_feeds if other is not tried for probe in other.probes()}
    suggestions = []
    for probe in stages:
        loaders = rewrites.written(probe.call) if not probe.inputs and "_from_" in probe.call.name else []
        edits = [call.with_argument(99, "shuffle", "True") for call in loaders if call.argument(99, "shuffle")]
        is_open = probe.node.matches(["map", "repeat", NodeKind.BATCH]) and not probe.inputs[0].is_batched
        is_last = not probe.downstream(*CACHES, *PICKS, NodeKind.ZIP, NodeKind.READER, NodeKind.EXPAND)
        is_own = id(probe.node.dataset) not in shared and probe.call.name == probe.node.name
        if is_open and is_last and is_own and length * probe.inputs[0].bytes_each <= HELD_BYTES:
            edits = rewrites.inserted_before(probe.call, f"shuffle({length})")
        suggestions += [Suggestion(advice, edits)] if edits else []
    return suggestions[:2]
