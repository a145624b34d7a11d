"""From the true reading to the size and the channels that the code asked for."""

from dataclasses import replace

from tfdebug.runtime.code import identifier
from tfdebug.text import Shape, shape_text
from tfdebug.tools.fix import Proposal
from tfdebug.tools.reshape.shapes import channels_of, image_size_in, is_planar
from tfdebug.tools.reshape.true_reading import Case


def channels_wanted(case: Case) -> int:
    image = image_size_in(case.request.shape)
    return 1 if image and image[2] == 1 else 3


def evened(case: Case, fix: Proposal, have: Shape) -> Proposal | None:
    """Images that differ are brought to the shape that was asked for, so that they can be batched."""
    request = case.request
    if case.feature.reading.codec.is_audio:
        return _clips_evened(fix, request.shape, have)
    image = image_size_in(request.shape)
    if not image or len(have) not in (2, 3):
        return fix
    is_mask = case.feature.is_mask or case.feature.is_flat_mask
    if (is_mask or request.own_sides) and image[2] == 1 and _repeats_one_channel(case):
        name = identifier(case.feature.name)
        channel = "0" if len(request.shape) == 2 and None not in have[:2] else ":1"
        fix = replace(fix, change=[*fix.change, f"{name} = {name}[..., {channel}]  # the other channels add nothing"])
        have = (*have[:2], 1)
    if None not in have:
        return fix
    channels = channels_wanted(case) if have[2:] == (None,) or request.own_sides else None
    if is_mask and channels == 1 and channels_of(have) != 1:  # to mix its colours would make up classes
        if channels_of(have) is None:
            return None
        channels = None
    sides = image[:2] if None in have[:2] and not request.own_sides else (None, None)
    return fix.conformed((*sides, channels), have)


def _clips_evened(fix: Proposal, asked: Shape, have: Shape) -> Proposal:
    """As `desired_samples` and `desired_channels` do, where the shape is [samples] or [samples, channels]."""
    samples, channels, *others = (*asked, 1, 1)
    if None not in have or not asked or not samples or not channels or channels >= samples or set(others) - {1}:
        return fix
    name = identifier(fix.feature)
    change = [
        f"{name} = {name}[:{samples}]  # a longer clip is cut, and a shorter one padded with silence",
        f"{name} = tf.pad({name}, [[0, {samples} - tf.shape({name})[0]], [0, 0]])",
        f"{name} = tf.reshape({name}, {shape_text(asked)})",
    ]
    reading = replace(fix.dataset.feature(fix.feature).reading, shape=(None, channels))
    return replace(fix, dataset=fix.dataset.with_reading(fix.feature, reading), change=change)


def _repeats_one_channel(case: Case) -> bool:
    """Whether the sampled values are grey ones that were saved as colour, with or without a plain alpha channel."""
    reading = case.found.reading
    if len(reading.shape) != 3 or reading.shape[2] not in (2, 3, 4):
        return False
    for sample in case.samples:
        values = reading.preview(sample) if isinstance(sample, bytes) else sample.reshape(reading.sizes)
        is_repeated = (values == values[..., :1]).all(axis=(0, 1))
        is_plain_alpha = len(is_repeated) != 3 and (values[..., -1] == values[0, 0, -1]).all()
        if not is_repeated[:-1].all() or not (is_repeated[-1] or is_plain_alpha):
            return False
    return True


def resized_as_asked(case: Case, fix: Proposal) -> Proposal:
    """The steps after a reshape that failed still expect its size."""
    image = image_size_in(case.request.shape)
    have = fix.dataset.feature(fix.feature).reading.shape
    if not image or case.fits or not image_size_in(have) or None in have or is_planar(have):
        return fix
    resized = fix.conformed((*image[:2], None))
    return fix if resized.along.stuck else resized
