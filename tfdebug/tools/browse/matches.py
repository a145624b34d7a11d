"""The records that pass a filter, as a result."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from tfdebug.dataset import Dataset
from tfdebug.render.blocks import Block, Sheet, Text, Verdict, cell_text
from tfdebug.render.records import coverage_note, has_gallery, location_cells, record_gallery
from tfdebug.render.result import Result
from tfdebug.results import Array, Locations
from tfdebug.text import listed
from tfdebug.tools.browse.filters import Filters, fields_of, matching_rows
from tfdebug.tools.browse.where.fields import FilterFields, GetFindings

LISTED = 20


@dataclass(frozen=True, repr=False)
class Matches(Result):
    matching: int
    records: int
    locations: Locations
    """In the order asked for."""
    coverage: str | None
    dataset: Dataset = field(repr=False)
    fields: FilterFields = field(repr=False)
    names: list[str] = field(repr=False)
    """Those whose values are shown."""

    @property
    def rows(self) -> Array:
        return self.locations.rows

    @property
    def numbers(self) -> Array:
        """Of each record, as `tfdebug.show` takes it and `Dataset.to_pandas` is indexed."""
        return self.dataset.table.location_columns()["number"][self.rows]

    def blocks(self) -> Iterator[Block]:
        yield from coverage_note(self.coverage)
        if not self.matching:
            yield Verdict("info", f"None of the {self.records:,} records passes.")
            return
        yield Verdict(
            "info", f"{self.matching:,} of {self.records:,} records {'passes' if self.matching == 1 else 'pass'}."
        )
        rows = self.rows[:LISTED]
        columns = {name: self.fields[name] for name in self.names}
        yield Sheet([
            {"#": str(self.dataset.table.number(row))}
            | location_cells(self.dataset, location)
            | {name: listed([cell_text(value) for value in values.of(row)] or [""]) for name, values in columns.items()}
            for row, location in zip(rows.tolist(), self.locations, strict=False)
        ])  # fmt: skip
        if has_gallery(self.dataset):
            yield record_gallery(self.dataset, rows)
        if len(rows) < len(self.rows):
            yield Text(f"The first {len(rows)}. --json --all-locations lists them all.", quiet=True)


def find_records(dataset: Dataset, filters: Filters, findings: GetFindings, limit: int | None = None) -> Matches:
    rows = matching_rows(dataset, filters, findings)
    fields = fields_of(dataset, findings)
    usual = [name for name in ("split", "label") if name in fields.names]
    names = [name for name in [*usual, *filters.names] if name.lower() not in ("file", "record")]
    names = list({name.lower(): name for name in names}.values())
    return Matches(
        len(rows), dataset.records, dataset.locations(rows[:limit]), dataset.coverage, dataset, fields, names
    )
