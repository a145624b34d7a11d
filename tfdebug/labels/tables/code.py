"""The function of the generated reader that follows a table's plan."""

from tfdebug.labels.layout import BOX_LABEL, BOXES, LABEL
from tfdebug.labels.tables.dialect import LONGEST_CELL
from tfdebug.labels.tables.plan import Plan
from tfdebug.runtime.code import indent, literal


def table_function(plan: Plan) -> str:
    encoding, delimiter, skips_spaces = plan.dialect
    header, first_row, file_column, no_images = plan.outline
    options = f"delimiter={literal(delimiter)}{', skipinitialspace=True' if skips_spaces else ''}"
    image = f"row[{file_column}].strip()"
    if plan.folder_column is not None:
        image = f'row[{plan.folder_column}].strip() + "/" + {image}'
    entries = [f"{literal(name)}: {own.expression}," for name, own in plan.others.items()]
    if plan.split_column is not None:
        splits = ", ".join(f"{literal(text)}: {literal(split)}" for text, split in plan.splits.items())
        entries.append(f'"split": {{{splits}}}.get(row[{plan.split_column}].strip()),')
    if plan.is_grouped:
        statements = _grouping_lines(plan, image, entries)
    else:
        label = [f"{literal(LABEL)}: {plan.label.expression},"] if plan.label else []
        statements = [f"yield {image}, {{", *indent([*label, *entries]), "}"]
    body = [
        f"csv.field_size_limit({LONGEST_CELL})",
        f'text = io.StringIO(read_bytes(name).decode({literal(encoding)}), newline="")',
        *(["images = {}"] if plan.is_grouped else []),
        f"for row in list(csv.reader(text, {options}))[{first_row}:]:",
        f'    row += [""] * ({len(header)} - len(row))',
        f"    if row[{file_column}].strip() in [{', '.join(map(literal, no_images))}]:",
        "        continue",
        *indent(statements),
        *(["yield from images.items()"] if plan.is_grouped else []),
    ]
    return "\n".join(["def read_table(name):", *indent(body)])


def _grouping_lines(plan: Plan, image: str, entries: list[str]) -> list[str]:
    start = f"own = images.setdefault({image}, {{"
    lines = [start, *indent(entries), "})"] if entries else [start + "})"]
    label = plan.label.expression if plan.label else ""
    if not plan.box:
        return [*lines, f"own.setdefault({literal(LABEL)}, []).extend({label})"]
    adding = [f"own.setdefault({literal(BOXES)}, []).extend(numbers)"]
    lines.append(f"numbers = {plan.box.expression}")
    if not label:
        return [*lines, "if len(numbers) % 4 == 0:", *indent(adding)]
    adding.append(f"own.setdefault({literal(BOX_LABEL)}, []).extend(label[:1] * (len(numbers) // 4))")
    return [*lines, f"label = {label}", "if label and len(numbers) % 4 == 0:", *indent(adding)]
