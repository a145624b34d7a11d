"""Every way of keeping labels beside images that tfdebug reads."""

from tfdebug.labels.layout import LabelSet
from tfdebug.labels.masks.folder import MaskFolder
from tfdebug.labels.objects.coco import Coco
from tfdebug.labels.objects.voc import Voc
from tfdebug.labels.objects.yolo import Yolo
from tfdebug.labels.tables.table import LabelTable

LAYOUTS: list[type[LabelSet]] = [Coco, Voc, Yolo, MaskFolder, LabelTable]
"""The first to claim a file has it. Of two that label the same images, the first is read."""
