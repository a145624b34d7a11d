"""A table cell as text."""

from typing import Any

import numpy as np

from tfdebug.text import printable


def cell_text(value: Any) -> str:
    """
    >>> [cell_text(value) for value in (None, True, 12345, 0.123456, "x")]
    ['', 'yes', '12,345', '0.1235', 'x']
    """
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    if isinstance(value, float | np.floating):
        return f"{value:,.0f}" if 1e3 <= abs(float(value)) < 1e12 else f"{value:.4g}"
    return "" if value is None else printable(str(value))
