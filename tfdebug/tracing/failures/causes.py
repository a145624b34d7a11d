"""Why a pipeline failed. What the trace saw comes first, then a search of the records, and last the error's words."""

from collections.abc import Callable
from dataclasses import replace

from tfdebug.findings import Cause
from tfdebug.text import counted, shape_text
from tfdebug.tools.explain import usual_suspects as usual
from tfdebug.tools.explain.searches import SAID_OUTRIGHT
from tfdebug.tools.explain.suspect import Suspect
from tfdebug.tracing.adapter.nodes import NodeKind
from tfdebug.tracing.capture.graphs import op_types, operations_up_to
from tfdebug.tracing.failures import features, files, functions, shapes, strings
from tfdebug.tracing.failures.raised import Raised, Verdict, static_shape
from tfdebug.tracing.training import RefusedByFit


def _refused(raised: Raised) -> Verdict | None:
    if not isinstance(raised.tried.error, RefusedByFit):
        return None
    return Verdict(Suspect(Cause.MODEL_INPUT, "Keras refuses this data.", fix=RefusedByFit.advice, confirmed=True))


RULES: tuple[Callable[[Raised], Verdict | None], ...] = (
    _refused,
    files.no_files,
    functions.wrong_parameters,
    strings.missing_step,
    strings.string_as_image,
    strings.parsed_twice,
    functions.python_on_a_tensor,
    features.absent_key,
    features.misfit,
    files.stray,
    strings.other_format,
    strings.refused_clip,
    shapes.batch_clash,
    shapes.broken_set_shape,
    shapes.short_batch,
    shapes.resized_otherwise,
    shapes.padded_below_zero,
    shapes.batch_for_one,
)
"""Each answers only where its evidence fixes the cause."""
IN_THE_MODEL = {Cause.NOT_THE_DATA, Cause.MODEL_INPUT, Cause.LABEL_FORM, Cause.RAN_OUT}
ABOUT_STORED_SIZES = ("crop", "pad", "negative_padding", "expected_shape", "rank")
UNKNOWN_SHAPES = (Cause.UNKNOWN_RANK, Cause.UNKNOWN_DIMENSION)


def verdict_on(raised: Raised) -> Verdict | None:
    """None for an error that is not recognised."""
    if verdict := next(filter(None, (rule(raised) for rule in RULES)), None):
        return verdict
    ruled_out = _ruled_out(raised)
    searched = [] if _is_resized_or_batched(raised) else raised.searched
    found = [each for each in searched if each.confirmed and each.cause not in IN_THE_MODEL]
    likely = [each for each in (*searched, *raised.usual) if each.cause not in ruled_out]
    if not (suspect := next(iter([*found, *likely]), None)):
        return None
    if raised.in_building and suspect.cause in UNKNOWN_SHAPES:
        return Verdict(_with_real_shape(suspect, raised))
    is_of_a_part = suspect in searched and not all(root.run.saw_all for root in raised.tried.above)
    suspect = _with_known_channels(shapes.as_written(suspect, raised), raised)
    if is_of_a_part:
        suspect = replace(suspect, message=f"{suspect.message} Only the files that the trace had read were searched.")
    if suspect.confirmed:
        return Verdict(suspect)
    # Where the rules have looked for the evidence of a cause and found none, the words do not confirm it.
    is_certain = raised.known[0] in SAID_OUTRIGHT and suspect.cause not in (Cause.NO_FILES, Cause.GRAPH_MODE)
    message = f"{suspect.message} {raised.operands_in_words}".strip()
    return Verdict(replace(suspect, message=message, confirmed=is_certain))


def _is_resized_or_batched(raised: Raised) -> bool:
    """The stored sizes, which a search goes by, are then not those that failed."""
    if not (blame := raised.tried.blame) or raised.known[0] not in ABOUT_STORED_SIZES:
        return False
    return bool(operations_up_to(blame.probe, "Resize") or shapes.batch_rows(blame))


def _with_known_channels(suspect: Suspect, raised: Raised) -> Suspect:
    """Where the graph fixes their number, no image differs from the others, and channels=3 may be there already."""
    given = next(map(static_shape, raised.callee.operands), None) or ()
    if suspect.cause is not Cause.CHANNELS or len(given) < 3 or not given[-1] or suspect.fix != usual.CHANNELS.fix:
        return suspect
    message = f"Every image has {counted(given[-1], 'channel')} here, and this line is written for another number."
    fix = "Correct the line, or decode with as many channels as it needs."
    return replace(suspect, message=suspect.message if suspect.confirmed else message, fix=fix)


def _with_real_shape(suspect: Suspect, raised: Raised) -> Suspect:
    for tensor in raised.tensors:
        static = static_shape(tensor)
        lacks = Cause.UNKNOWN_RANK if static is None else Cause.UNKNOWN_DIMENSION
        if suspect.cause is lacks and None in (static or [None]) and (value := raised.value_of(tensor)) is not None:
            real = shape_text(getattr(value, "shape", ()))
            seen = f"A tensor here is {shape_text(static)} in the graph; when it runs, it is {real}."
            return replace(suspect, message=f"{suspect.message} {seen}", confirmed=True)
    return suspect


def _ruled_out(raised: Raised) -> set[Cause]:
    """What the error's words allow, and the trace does not."""
    causes = set(IN_THE_MODEL)
    if raised.in_building:
        causes |= {Cause.PARTIAL_BATCH, Cause.EMPTY}
        if raised.known[0] in ("empty_shuffle", "empty_file_list") and raised.source and raised.source.count:
            causes.add(Cause.NO_FILES)
        if not functions.may_lack_a_size(raised):
            causes.add(Cause.UNKNOWN_DIMENSION)
    if not (blame := raised.tried.blame):
        return causes
    probe = blame.probe
    stages = probe.upstream(inner=True)
    ops = {name for stage in stages for name in op_types(stage)}
    is_reshape = raised.known[0] == "reshape"
    # Where the rows of a batch can be counted, a short one has been told already.
    may_be_short = probe.upstream(NodeKind.BATCH, NodeKind.REGROUP, inner=True) and not shapes.batch_rows(blame)
    has_images = any(name.startswith("Decode") for name in ops) or any(
        part.is_image or len(part.static or ()) > 2 for stage in stages for part in stage.parts
    )
    if probe.count or any(stage.unseen for stage in stages):  # earlier elements had the right size
        causes.add(Cause.WRONG_SIZE)
    if is_reshape or not may_be_short:
        causes.add(Cause.PARTIAL_BATCH)
    if is_reshape and not has_images:
        causes.add(Cause.CHANNELS)
    if is_reshape and "DecodeRaw" not in ops:
        causes |= {Cause.DTYPE, *shapes.WRAPPED}
    return causes
