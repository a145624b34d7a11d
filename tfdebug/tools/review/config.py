"""`tfdebug.toml`: thresholds, and what fails a CI run."""

import json
import os
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tfdebug.errors import TfdebugError
from tfdebug.findings import SEVERITIES, TRACE_CODES
from tfdebug.text import one_of
from tfdebug.tools.review.checks import CHECKS, DEFAULTS, THRESHOLDS

FILE_NAME = "tfdebug.toml"
FAIL_ON = (*SEVERITIES, "never")


@dataclass(frozen=True)
class Config:
    fail_on: str = "error"
    """The mildest severity that fails, or `never`."""
    ignore: tuple[str, ...] = ()
    thresholds: Mapping[str, float] = field(default_factory=DEFAULTS.copy)
    path: str | None = None
    decisions: str | None = field(default=None, repr=False)
    """The decisions file that the settings name."""
    moved: tuple[str, ...] = field(default=(), repr=False)
    """The codes whose thresholds were moved from what the file, or else the default, gives."""

    def amended(
        self, fail_on: str | None = None, ignore: Iterable[str] = (), thresholds: Mapping[str, float] | None = None
    ) -> "Config":
        """Codes to ignore add up; the rest replaces what was there."""
        codes = [code.strip() for text in ([ignore] if isinstance(ignore, str) else ignore) for code in text.split(",")]
        known = [*CHECKS, *TRACE_CODES]
        given = {code: _threshold(code, value) for code, value in (thresholds or {}).items()}
        moved = [code for code, value in given.items() if value != self.thresholds[code]]
        return replace(
            self,
            fail_on=self.fail_on if fail_on is None else one_of(fail_on, FAIL_ON, "severity to fail on"),
            ignore=tuple(dict.fromkeys([*self.ignore, *(one_of(code, known, "finding code") for code in codes)])),
            thresholds={**self.thresholds, **given},
            moved=tuple(dict.fromkeys([*self.moved, *moved])),
        )

    def fails(self, severity: str) -> bool:
        return self.fail_on != "never" and SEVERITIES.index(severity) <= SEVERITIES.index(self.fail_on)

    def toml(self) -> str:
        lines = [f'fail_on = "{self.fail_on}"', f"ignore = {json.dumps(self.ignore)}", "", "[thresholds]"]
        return "\n".join([*lines, *(f"{code} = {value:g}" for code, value in self.thresholds.items())]) + "\n"


def read_config(path: str | os.PathLike[str] | None = None) -> Config:
    """The named file, else the nearest `tfdebug.toml` in or above the working folder, else the defaults."""
    nearest = (folder / FILE_NAME for folder in (Path.cwd(), *Path.cwd().parents))
    if not (path := path or next(filter(os.path.isfile, nearest), None)):
        return Config()
    try:
        document = tomllib.loads(Path(path).read_text("utf-8-sig"))  # Windows editors put a mark first
        settings = _settings(document)
        decisions = os.path.join(os.path.dirname(path), name) if (name := settings.pop("decisions", None)) else None
        return replace(Config(path=os.fspath(path), decisions=decisions).amended(**settings), moved=())
    except OSError as error:
        raise TfdebugError(f"Could not read {path}: {error.strerror}.") from error
    except (TfdebugError, ValueError) as error:
        raise TfdebugError(f"{path}: {error}") from error


def parse_thresholds(texts: Iterable[str]) -> dict[str, float]:
    """
    >>> parse_thresholds(["dark=0.2", "odd_size = 6"])
    {'dark': 0.2, 'odd_size': 6.0}
    """
    thresholds = {}
    for text in texts:
        code, _, value = text.partition("=")
        try:
            thresholds[code.strip()] = float(value)
        except ValueError as error:
            raise TfdebugError(f"--threshold takes CODE=VALUE, as in dark=0.2, not {text!r}.") from error
    return thresholds


def _settings(document: dict[str, Any]) -> dict[str, Any]:
    names = ("fail_on", "ignore", "thresholds", "decisions")
    settings = {one_of(key.replace("-", "_"), names, "setting"): value for key, value in document.items()}
    ignore = settings.get("ignore", [])
    if not isinstance(ignore, list) or not all(isinstance(code, str) for code in ignore):
        raise TfdebugError('ignore must be a list of codes, as in ignore = ["grayscale"].')
    if not isinstance(settings.get("thresholds", {}), dict):
        raise TfdebugError("thresholds must be a table: a line [thresholds], then lines such as dark = 0.2.")
    if not isinstance(settings.get("decisions", ""), str):
        raise TfdebugError('decisions must name a file, as in decisions = "review/decisions.jsonl".')
    return settings


def _threshold(code: str, value: object) -> float:
    limits = THRESHOLDS[one_of(code, THRESHOLDS, "code with a threshold")]
    if isinstance(value, bool) or not isinstance(value, int | float) or not limits.lowest <= value <= limits.highest:
        raise TfdebugError(f"{code} takes a number from {limits.lowest} to {limits.highest:,}, not {value!r}.")
    return value
