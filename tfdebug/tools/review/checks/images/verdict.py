"""What a verdict says of images that are no photos, and of volumes and videos."""

from tfdebug.dataset import Dataset
from tfdebug.schema.content.photos import instead_of_photos, is_measured_plane, may_be_rescaled_photos
from tfdebug.text import listed

NO_PHOTOS = "without the photo checks"
EXACT_COPIES = "without the photo checks or a search for near copies"


def not_photos(dataset: Dataset) -> dict[str, str]:
    """By name, what each measured image feature holds in place of photos."""

    def find() -> dict[str, str]:
        images = [image for image in dataset.schema.images if image.name in dataset.pixels]
        kinds = {image.name: instead_of_photos(image, dataset.pixels[image.name].values) for image in images}
        return {name: kind for name, kind in kinds.items() if kind}

    return dataset.remember("not photos", find)


def judged_as(dataset: Dataset) -> list[str]:
    """What was taken for something other than photos, and so needs none of their checks."""
    by_kind: dict[str, list[str]] = {}
    for name, kind in not_photos(dataset).items():
        is_plane = is_measured_plane(dataset.feature(name), dataset.pixels[name].values)
        by_kind.setdefault(f"{kind}, {EXACT_COPIES if is_plane else NO_PHOTOS}", []).append(name)
    if volumes := [stack.name for stack in dataset.schema.stacks if "depth" in stack.axes]:
        by_kind[f"volumes, {EXACT_COPIES}"] = volumes
    return [f"{listed(names)} as {kind}" for kind, names in by_kind.items()]


def not_judged(dataset: Dataset) -> dict[str, str]:
    """What may be photos, though the photo checks could not run on it."""
    gaps = {}
    for name in not_photos(dataset):
        if may_be_rescaled_photos(dataset.feature(name), dataset.pixels[name].values):
            gaps[f"exposure and sharpness of {name}"] = (
                "Its values do not run from black to white on a usual scale. "
                f"Read {name} as content=photo if they are photos, and as content=other if not."
            )
    if videos := [stack.name for stack in dataset.schema.stacks if "frame" in stack.stack_axes]:
        gaps[f"exposure and sharpness of {listed(videos)}"] = "The frames of one tensor are not measured as images."
    return gaps
