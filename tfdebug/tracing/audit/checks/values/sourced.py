"""Values that Python code spoils, where no op can be watched. They show beside their sources, or beside each other."""

from collections.abc import Iterator

import numpy as np

from tfdebug.findings import Exhibit
from tfdebug.results import Array
from tfdebug.text import counted, listed
from tfdebug.tracing.audit.checks.check import Found, Outcome, PipelineCheck
from tfdebug.tracing.audit.checks.values.pixels import double_scaled, truncated_pixels, wrapped_pixels
from tfdebug.tracing.audit.checks.values.stored import stored_images, stored_masks
from tfdebug.tracing.audit.evidence import column_of, data_name
from tfdebug.tracing.audit.provenance.sightings import SAMPLED, image_of, reading_of
from tfdebug.tracing.audit.provenance.sources import sources_in
from tfdebug.tracing.audit.records import first_source, located, short
from tfdebug.tracing.audit.roles import output_classes
from tfdebug.tracing.capture.attempt import Attempt
from tfdebug.tracing.capture.parts import MOST_LEVELS

NEAREST = "Resize masks with interpolation=cv2.INTER_NEAREST, or with PIL's Image.NEAREST."
FEWEST = 3
FAR = 30
"""No change of contrast opens a gap of this factor."""
MANY = 0.1


def blended_masks(check: PipelineCheck, tried: Attempt) -> Outcome:
    masks = stored_masks(tried)
    counts = np.array([each.blended for each in masks])
    blended = int(np.count_nonzero(counts))
    if masks and not blended:
        return check.held(f"{counted(len(masks), 'mask')} of {data_name(tried)} have only the classes of their files.")
    if not 2 * blended > len(masks) > 1:
        return check.unchecked(f"The masks of {data_name(tried)} could not be compared with files that have classes.")
    worst = masks[counts.argmax()]
    return check.found(
        reading_of(tried, worst.source),
        f"Python code blends the classes of {blended} of {len(masks)} sampled masks. In {short(worst.source)}, "
        f"{counts.max():,} pixels on borders get a value between two classes.",
        count=blended,
        fix=NEAREST,
        locations=located(np.array([each.source for each in masks], object)[counts > 0]),
        exhibits=[Exhibit(worst.before, "In its file"), Exhibit(worst.after, "As the model gets it")],
    )


def spoilt_classes(check: PipelineCheck, tried: Attempt) -> Iterator[Found]:
    """Classes may be merged on purpose, but not where the model has an output for each."""
    if len(masks := stored_masks(tried)) < FEWEST:
        return
    before = np.unique(np.concatenate([np.unique(each.before) for each in masks]))
    after = np.unique(np.concatenate([np.unique(each.after) for each in masks]))
    is_scaled = 0 < 100 * after.max() < before.max() < MOST_LEVELS
    is_merged = len(after) < len(before) == output_classes(tried) and any(each.has_merged for each in masks)
    if is_scaled or is_merged:
        ours, theirs = (listed([f"{level:.3g}" for level in levels], most=6) for levels in (before, after))
        yield check.found(
            reading_of(tried, masks[0].source),
            f"Python code {'scales masks like pixels' if is_scaled else 'merges the classes of masks'}: files such as "
            f"{short(masks[0].source)} have the classes {ours}, and the model gets {theirs}.",
            count=len(masks),
            exhibits=[Exhibit(masks[0].before, "In its file"), Exhibit(masks[0].after, "As the model gets it")],
        )


def spoilt_pixels(tried: Attempt) -> Found | None:
    column = column_of(tried, image) if (image := image_of(tried)) else None
    if not image or not column or image.rows[0].ndim != 3 or not np.isfinite(column.mean).all():
        return None
    call = first_source(tried.root).call
    shown = [Exhibit(row) for row in image.rows[:FEWEST]]
    has_two_levels = all(np.isin(row, (0, 1)).all() for row in image.rows)
    if (
        has_two_levels
        and image.rows[0].shape[2] == 3
        and any(np.ptp(row.astype(int), axis=2).any() for row in image.rows)
    ):
        is_one_hot = all((row.sum(axis=2) <= 1).all() for row in image.rows)
        message = (
            f"The colour images of {data_name(tried)} have only 0 and 1, as after cutting 0 to 1 to whole numbers."
        )
        return None if is_one_hot else truncated_pixels.found(call, message, count=len(column.low), exhibits=shown)
    spans = np.sort((column.high - column.low)[column.unturned != 0])
    gaps = np.flatnonzero(spans[1:] > FAR * spans[:-1]) + 1
    if len(gaps) and min(gaps[0], len(spans) - gaps[0]) >= max(FEWEST, MANY * len(spans) / 4):
        small, large = np.median(spans[: gaps[0]]), np.median(spans[gaps[0] :])
        message = (
            f"The images of {data_name(tried)} are on two scales: {gaps[0]:,} span about {small:.3g}, and "
            f"{len(spans) - gaps[0]:,} about {large:.3g}."
        )
        fix = "Look for a step that only some images take, and that gives another range, as scikit-image's do."
        return double_scaled.found(call, message, count=int(gaps[0]), fix=fix, exhibits=shown)
    return _wrapped(tried, image.rows[:SAMPLED])


def _wrapped(tried: Attempt, images: list[Array]) -> Found | None:
    """Drawings in pure colours have such jumps by nature, so the sources must have none."""
    wrapped = [image for image in images if _has_jumps(image)]
    if len(wrapped) < max(FEWEST, MANY * len(images)):
        return None
    sources = sources_in(tried)
    read = (sources.shelf.picture(name) for name in sources.names[:: 1 + len(sources.names) // SAMPLED])
    height, width = images[0].shape[:2]
    colours = [each for each in read if each is not None and each.shape[2:] == (3,)]
    if not colours or any(
        _has_jumps(each[:: len(each) // height or 1, :: each.shape[1] // width or 1]) for each in colours
    ):
        return None
    message = (
        f"In {len(wrapped)} of {len(images)} sampled images of {data_name(tried)}, single channels jump from one end "
        "of their range to the other, as 8 bits do when they overflow. Their sources do not."
    )
    shown = [Exhibit(image) for image in wrapped[:FEWEST]]
    return wrapped_pixels.found(first_source(tried.root).call, message, count=len(wrapped), exhibits=shown)


def _has_jumps(image: Array) -> bool:
    """Between neighbours, in one channel while another stays. A hue does that too, but in its own channel alone."""
    if image.shape[2] != 3:
        return False
    steps = np.abs(np.diff(image.astype(np.float32), axis=1)) / (np.ptp(image.astype(np.float32)) or 1)
    is_jump = (steps > 0.85) & (steps.min(axis=2, keepdims=True) < 0.1)
    return bool(np.sort(is_jump.mean(axis=(0, 1)))[1] > 0.002)


def blank_images(check: PipelineCheck, tried: Attempt) -> Found | None:
    """As the rows of a batch that nothing filled. Slices of a volume and tiles of a map may come blank."""
    column = column_of(tried, image) if (image := image_of(tried)) else None
    if not column or (is_blank := column.low == column.high).mean() < MANY or len(stored_images(tried)) < FEWEST:
        return None
    sources = sources_in(tried)
    kinds = {sources.kind(each.source) for each in stored_images(tried)}
    flat = sources.names[~sources.lineup.planes.any(axis=(1, 2))]
    if any(sources.kind(copy) in kinds for name in flat for copy in sources.copies[name]):
        return None
    message = (
        f"{is_blank.sum():,} of {len(is_blank):,} images of {data_name(tried)} have one flat value, and none of "
        "their sources has."
    )
    fix = "Fill every row of a batch, or cut it to the rows that were filled."
    return check.found(first_source(tried.root).call, message, count=int(is_blank.sum()), fix=fix)
