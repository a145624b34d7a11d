"""Which search of the records settles each kind of error."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from tfdebug.dataset import Dataset
from tfdebug.findings import Cause
from tfdebug.formats.cells import are_bare
from tfdebug.tools.explain.search import audio, batches, files, hidden, shapes, spec, values
from tfdebug.tools.explain.search.counts import lengths, reshapes
from tfdebug.tools.explain.search.training import amounts, inputs, label_forms, label_ranges
from tfdebug.tools.explain.suspect import Clues, Suspect, unproven

Search = Callable[[Dataset, Clues], Iterable[Suspect]]
"""Finds the records that raise an error. Yielding nothing means that the data cannot."""


def whatever_the_records(dataset: Dataset, clues: Clues) -> Iterator[Suspect]:
    """The message has only one meaning, and no record has a part in it."""
    yield replace(clues.suspects[0], check="", confirmed=True)


def never_cleared(search: Search) -> Search:
    """For an error that the code can raise on any records: where none is found, the causes stay as they were."""

    def searched(dataset: Dataset, clues: Clues) -> Iterable[Suspect]:
        found = [cause for cause in search(dataset, clues) if cause.confirmed and cause.cause != Cause.NOT_THE_DATA]
        return found or clues.suspects

    return searched


def or_else(search: Search, wider: Search) -> Search:
    """Records that cannot raise these very words are not called fine while they have a fault of the same kind."""

    def searched(dataset: Dataset, clues: Clues) -> Iterable[Suspect]:
        return list(search(dataset, clues)) or unproven(wider(dataset, clues))

    return searched


def padded(dataset: Dataset, clues: Clues) -> Iterable[Suspect]:
    if clues.suspects[0].cause == Cause.BAD_ARGUMENT:
        return whatever_the_records(dataset, clues)
    return or_else(shapes.pad, hidden.uneven_text)(dataset, clues)


def missing_feature(dataset: Dataset, clues: Clues) -> Iterable[Suspect]:
    """A bare tensor may parse as an Example with no features."""
    search = files.other_payloads if are_bare(dataset.table.payload) else spec.missing
    return search(dataset, clues)


SAID_OUTRIGHT = (
    "tensor_as_path", "tensor_as_text", "tensor_as_array", "tensor_in_control_flow", "unparsed", "predicate",
    "patch_sizes", "fit_targets", "fit_split", "no_match", "empty_file_list",
)  # fmt: skip
SEARCHES: dict[str, Search] = dict.fromkeys(SAID_OUTRIGHT, whatever_the_records) | {
    "reshape": or_else(reshapes.reshape, hidden.before_a_reshape),
    "closed_queue": hidden.behind_a_queue,
    "empty_lookup": never_cleared(spec.short_lists),
    "flawed_jpeg": never_cleared(values.any_bad_image),
    "squeeze": never_cleared(shapes.squeezed),
    "operands": never_cleared(shapes.in_arithmetic),
    "empty_offsets": shapes.no_room_to_crop,
    "item_size": lengths.item_size,
    "unequal_bytes": lengths.unequal_bytes,
    "batch": batches.clash,
    "ragged_array": never_cleared(batches.clash),
    "frames": never_cleared(values.gifs),
    "expected_shape": shapes.broken_promise,
    "yielded_shape": never_cleared(shapes.broken_promise),
    "flatten_layer": never_cleared(reshapes.reshape),
    "reshape_layer": never_cleared(reshapes.reshape),
    "flat_image": never_cleared(lambda dataset, _: shapes.other_channels(dataset, 1, 3)),
    "rank": inputs.image_rank,
    "channel_count": shapes.channel_count,
    "colour_conversion": shapes.channel_count,
    "pad": padded,
    "negative_padding": shapes.pad,
    "crop": shapes.crop,
    "unknown_rank": shapes.lost_rank,
    "unknown_dimension": shapes.lost_dimension,
    "record": files.damage,
    "missing_feature": missing_feature,
    "feature_type": spec.wrong_type,
    "feature_length": spec.wrong_length,
    "not_example": files.other_payloads,
    "image_format": or_else(values.unknown_format, values.any_bad_image),
    "empty_image": or_else(values.empty, values.any_bad_image),
    "broken_image": or_else(values.broken, values.any_bad_image),
    "other_decoder": values.other_decoder,
    "tensor_type": values.tensor_type,
    "not_a_tensor": values.not_a_tensor,
    "base64": values.base64_alphabet,
    "wav_format": audio.refused,
    "not_wav": audio.refused,
    "broken_wav": audio.refused,
    "label_range": label_ranges.out_of_range,
    "one_hot_range": label_ranges.out_of_range,
    "token_range": label_ranges.past_the_table,
    "label_shape": label_forms.other_form,
    "loss_shapes": label_forms.other_form,
    "loss_operands": label_forms.other_form,
    "no_labels": label_forms.absent,
    "no_gradients": label_forms.absent,
    "none_for_labels": label_forms.absent,
    "strings_for_numbers": label_forms.as_text,
    "names_for_classes": label_forms.as_text,
    "text_in_arrays": label_forms.as_text,
    "model_input": inputs.misfit,
    "ran_out": amounts.ran_out,
    "shuffle_buffer": amounts.shuffle_buffer,
}
