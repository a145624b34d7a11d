import numpy as np

from tfdebug.schema.categories import Categories


def test_a_class_without_a_name_is_called_a_label():
    labels = Categories("label", ["0", "-1", "cat"], np.array([0, 1, 2, 2, 0, 1, 2]), np.array([0, 1, 1, 1, 2, 2, 2]))
    assert [labels.caption(row) for row in range(4)] == ["label 0", "label -1, cat", "3 classes", ""]
