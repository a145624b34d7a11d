from tfdebug.analysis.patches import PatchReport, plan_cropping, predict_patches
from tfdebug.analysis.sizes import Size
from tfdebug.api.batch import named_or_main
from tfdebug.api.load import Sources, load


def patches(
    sources: Sources,
    feature: str | None = None,
    size: Size | None = None,
    stride: Size | None = None,
    rate: Size = 1,
    padding: str = "VALID",
    *,
    mode: str = "sliding",
) -> PatchReport:
    """Predict the patches or crops of every image. In a size or stride, an int is pixels and a float a fraction."""
    plan, dataset = plan_cropping(mode, size, stride, rate, padding), load(sources)
    return predict_patches(dataset, named_or_main(dataset, feature), plan)
