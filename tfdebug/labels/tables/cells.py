"""What one cell holds. The generated reader has copies of these functions, so they import nothing but `re`."""

import re


def numbers_in(cell: str, decimal: str = ".") -> list[float]:
    """None, one, or a list of them in any brackets."""
    number = r"(?<![\w./])-?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|inf\b)"
    return [float(text) for text in re.findall(number, cell.replace(decimal, "."))]


def integers_in(cell: str) -> list[int]:
    return [int(text) for text in re.findall(r"(?<![\w./])-?\d+", cell)]


def texts_in(cell: str, separator: str = "", keeps_spaces: bool = False) -> list[str]:
    """None, one, or several between separators and in any brackets."""
    if separator:
        return [text for part in cell.split(separator) if (text := part.strip(" \t[](){}'\""))]
    if re.fullmatch(r"|NA|N/A|n/a|NaN|nan|NULL|null|#N/A|#[A-Z/0]+[!?]", cell.strip()):
        return []
    return [cell if keeps_spaces else cell.strip()]


def is_ticked(cell: str) -> bool:
    return bool(re.fullmatch(r"1([.,]0*)?(e.?0+)?|true|yes|x", cell.strip().lower()))
