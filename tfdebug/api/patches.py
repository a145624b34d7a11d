from dataclasses import replace

from tfdebug.analysis.patch_plan import default_size, plan_cropping
from tfdebug.analysis.patches import PatchReport, predict_patches
from tfdebug.analysis.sizes import Size
from tfdebug.analysis.verify import verify_patches
from tfdebug.api.batch import named_or_main
from tfdebug.api.load import Sources, load
from tfdebug.pipeline.device import Choice


def patches(
    sources: Sources,
    feature: str | None = None,
    size: Size | None = None,
    stride: Size | None = None,
    rate: Size = 1,
    padding: str = "VALID",
    *,
    mode: str = "sliding",
    verify: bool = False,
    device: Choice = "auto",
) -> PatchReport:
    """Predict the patches or crops of every image. In a size or stride, an int is pixels and a float a fraction.

    With `verify`, every image is also cut for real, on `device`.
    """
    dataset = load(sources)
    chosen = named_or_main(dataset, feature)
    size = default_size(dataset, chosen, mode) if size is None else size
    report = predict_patches(dataset, chosen, plan_cropping(mode, size, stride, rate, padding))
    return replace(report, verified=verify_patches(dataset, chosen, report.plan, device)) if verify else report
