import itertools
from collections.abc import Iterator

from tfdebug.errors import TfdebugError
from tfdebug.render.blocks import Block, Code, Facts, Heading, Section, Sheet, Text, Verdict
from tfdebug.render.records import location_table
from tfdebug.render.result import claim
from tfdebug.text import counted, size_text
from tfdebug.tools.patches.report import PatchReport
from tfdebug.tools.verify.report import unread_notes, verification

NOTABLE_SHIFT = 0.005


def view(report: PatchReport) -> Iterator[Block]:
    yield from answer(report)
    yield from verification(report.verified)
    yield Section("The first image", lambda: _first_image(report))
    yield from details(report)


def answer(report: PatchReport) -> Iterator[Block]:
    yield next(_claim(report))
    yield from unread_notes(report)
    yield _figures(report)


def _claim(report: PatchReport) -> Iterator[Block]:
    patches = counted(report.patches, "patch", "patches")
    gives = f"{report.feature}: {counted(report.images, 'image')}, cut into {patches}"
    unseen = f"{report.uncovered_fraction:.1%} of the pixels are in no patch"
    unseen += " in any one epoch." if report.plan.mode == "random" else "."
    if report.stop:
        yield from claim(report, "error", f"{gives}, but {report.stop}")
    elif not report.patches:
        yield from claim(report, "error", f"{gives}. The dataset would be empty, and nothing would raise.")
    elif report.records_without_patches:
        barren = counted(report.records_without_patches, "record")
        yield from claim(report, "warning", f"{gives}, but none from {barren}. {unseen}")
    else:
        yield from claim(report, "success", f"{gives}. {unseen}")


def _figures(report: PatchReport) -> Facts:
    least = report.per_record["least"]
    most = report.per_record["most"]
    facts = {
        "Patches": f"{report.patches:,}",
        "From one record": f"{least:,}" if least == most else f"{least:,} to {most:,}",
        "Never seen": f"{report.uncovered_fraction:.1%}",
        "Padding": f"{report.padding_fraction:.1%}",
        "Output": size_text(report.output_bytes),
    }
    if boxes := report.boxes:
        simulated = ", simulated" if report.plan.mode == "random" else ""
        facts[f"Boxes whole, cut, lost{simulated}"] = f"{boxes.whole:,} · {boxes.cut:,} · {boxes.lost:,}"
    return Facts(facts)


def details(report: PatchReport) -> Iterator[Block]:
    if report.too_small:
        pads = report.plan.padding == "SAME" or report.plan.mode in ("five-crop", "ten-crop", "crop-or-pad")
        fate = "are padded with zeros" if pads else "yield nothing here, where TensorFlow's own function may raise"
        yield Text(f"Too small for the patch: {counted(report.too_small, 'image')}. Such images {fate}.")
    yield from itertools.islice(_claim(report), 1, None)
    if report.records_without_patches:
        yield Heading("Records without patches")
        yield from location_table(report.dataset, report.locations)
    if report.classes:
        yield Heading("Class balance")
        rows = [
            {"class": row["name"], "of the records": f"{row['before']:.1%}", "of the patches": f"{row['after']:.1%}"}
            for row in report.classes
            if abs(row["after"] - row["before"]) >= NOTABLE_SHIFT
        ]
        yield Sheet(rows) if rows else Text("No class's share moves by as much as half a percentage point.")
    yield Code(report.code, folded="Show code")


def _first_image(report: PatchReport) -> list[Block]:
    from tfdebug.tools.patches.views.one_image import ImageView  # Pillow is not needed on the terminal

    try:
        image = ImageView(report.image())
        return [image.panels(), *image.details()]
    except TfdebugError as error:
        return [Verdict("warning", str(error))]
