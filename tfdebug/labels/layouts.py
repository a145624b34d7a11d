"""Every way of keeping labels beside images that tfdebug reads."""

from tfdebug.labels.layout import LabelSet
from tfdebug.labels.objects.coco import Coco
from tfdebug.labels.objects.voc import Voc
from tfdebug.labels.objects.yolo import Yolo

LAYOUTS: list[type[LabelSet]] = [Coco, Voc, Yolo]
"""The first to claim a file has it."""
