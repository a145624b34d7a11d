"""Objects on images, as COCO, Pascal VOC and YOLO keep them."""
