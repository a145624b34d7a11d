from tfdebug.errors import TfdebugError
from tfdebug.passes.progress import OnProgress
from tfdebug.tools.code.reader import reader_module
from tfdebug.tools.load import Sources, load
from tfdebug.tools.sizes import Size


def code(
    sources: Sources,
    *,
    train: bool = False,
    target: str | None = None,
    resize_to: Size | None = None,
    on_progress: OnProgress | None = None,
) -> str:
    """Write the TensorFlow code that reads a dataset.

    Args:
        sources: Files, folders, patterns or URLs, or a dataset from `load`.
        train: Yield `(x, y)` batches that `model.fit` takes, in place of decoded records.
        target: The feature to learn. By default the boxes, the mask, the label, or a number that is named as one.
        resize_to: The height and width of the images in a batch. By default as `batch` recommends.
        on_progress: Called as the records are read, and as masks are decoded to learn their classes.

    Returns:
        The text of a module that defines `make_dataset`. It does not import tfdebug.

    >>> from tfdebug.lessons.demo import demo_folder
    >>> 'def make_dataset(split="train"):' in code(demo_folder())
    True
    >>> 'def make_dataset(split="train", batch_size=32, shuffle=None):' in code(demo_folder(), train=True)
    True
    """
    if not train and (target or resize_to):
        raise TfdebugError("A target and a size are for training batches. Add --train.")
    dataset = load(sources, on_progress=on_progress)
    if not train:
        return dataset.remember("standalone module", lambda: reader_module(dataset))
    from tfdebug.tools.code.training.program import training_program  # it brings in the checks and the batch planner

    return training_program(dataset, target, resize_to, on_progress).module
