"""Decoding only the part of a JPEG that a crop keeps."""

import ast
import inspect
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tfdebug.runtime.tensorflow import tf
from tfdebug.tracing.fixes.editing import end_of, holds, start_of
from tfdebug.tracing.profile.edits import decoders
from tfdebug.tracing.profile.edits.functions import Definition, definitions_run_by, function_of
from tfdebug.tracing.profile.plans import CallPlan, Helper, Tweak
from tfdebug.tracing.profile.sites import span
from tfdebug.tracing.script.source import Edit, argument, name_of

CROPS = {
    "random_crop": (decoders.decode_random_crop, ["size"]),
    "central_crop": (decoders.decode_central_crop, ["central_fraction"]),
    "resize_with_crop_or_pad": (decoders.decode_with_crop_or_pad, ["target_height", "target_width"]),
    "crop_to_bounding_box": (decoders.decode_box, ["offset_height", "offset_width", "target_height", "target_width"]),
}
"""For each, the function that does both, and the parameters after the image."""
PIXEL_BY_PIXEL = ("cast", "convert_image_dtype")


def decoding_the_crop(plan: CallPlan) -> Iterator[Tweak]:
    for step in (step for step in (*plan.branches, *plan.trunk) if step.name == "map" and step.site):
        user = function_of(step)
        names = getattr(user, "__globals__", {})
        for definition in definitions_run_by(step) if names.get("tf") is tf else ():
            for decoder, edits in _fusions(definition) if definition.source.file == user.__code__.co_filename else ():
                needed = [
                    each for each in _with_callees(decoder) if each.__name__ not in [h.name for h in plan.helpers]
                ]
                if not set(edits) & set(plan.edits) and not any(each.__name__ in names for each in needed):
                    line = definition.node.lineno
                    helpers = [
                        Helper(each.__name__, inspect.getsource(each), definition.source.file, line, names)
                        for each in needed
                    ]
                    edited = replace(plan, edits=(*plan.edits, *edits), helpers=(*plan.helpers, *helpers))
                    yield Tweak(f"Decode only the crop on line {edits[0].node.lineno}", edited, True)


def _with_callees(function: Any) -> list[Any]:
    called = [each for name in function.__code__.co_names if inspect.isfunction(each := getattr(decoders, name, None))]
    return [*called, function]


def _fusions(definition: Definition) -> Iterator[tuple[Any, list[Edit]]]:
    """The decoder takes the crop's arguments, and the crop goes."""
    source, function = definition
    for decode in source.calls("decode_jpeg", within=function):
        contents, channels = argument(decode, 0, "contents"), argument(decode, 1, "channels")
        crop = _crop_after(decode, function)
        if not crop or not contents or not channels or len(decode.args) + len(decode.keywords) != 2:
            continue
        decoder, parameters = CROPS[name_of(crop)]
        given = [argument(crop, place, name) for place, name in enumerate(parameters, 1)]
        if not crop.args or len(crop.args) + len(crop.keywords) != len(parameters) + 1 or None in given:
            continue
        image = crop.args[0]
        arguments = ", ".join(source.text(each) for each in (contents, *given) if each)
        fused = f"{decoder.__name__}({arguments}, channels={source.text(channels)})"
        statement = next(each for each in function.body if holds(each, crop))
        if holds(image, decode):
            yield decoder, [source.edit(crop, source.text(image).replace(source.text(decode), fused))]
        elif (
            isinstance(statement, ast.Assign)
            and ast.unparse(statement) == f"{ast.unparse(image)} = {ast.unparse(crop)}"
        ):
            yield decoder, [source.edit(decode, fused), source.edit(span(start_of(statement), end_of(statement)), "")]
        elif isinstance(image, ast.Name):
            yield decoder, [source.edit(decode, fused), source.edit(crop, image.id)]


def _crop_after(decode: ast.Call, function: ast.FunctionDef) -> ast.Call | None:
    """The crop that is the only use of the whole image, with at most casts and arithmetic before it."""
    whole: ast.AST = decode
    parents = {child: node for node in ast.walk(function) for child in ast.iter_child_nodes(node)}
    while True:
        user = parents[whole]
        if isinstance(user, ast.Call) and name_of(user) in CROPS:
            is_padded = name_of(user) == "resize_with_crop_or_pad"  # zeros are not the same after arithmetic
            return None if is_padded and _has_arithmetic(function, decode, user) else user
        if isinstance(user, ast.Assign) and user in function.body and (only := _only_use(user, function)):
            whole = only
        elif _is_pixel_by_pixel(user):
            whole = user
        else:
            return None


def _is_pixel_by_pixel(node: ast.AST) -> bool:
    if isinstance(node, ast.BinOp):
        return isinstance(node.right, ast.Constant)
    return isinstance(node, ast.Call) and name_of(node) in PIXEL_BY_PIXEL


def _has_arithmetic(function: ast.FunctionDef, decode: ast.Call, crop: ast.Call) -> bool:
    sums = (node for node in ast.walk(function) if isinstance(node, ast.BinOp))
    return any(end_of(decode) < end_of(node) < end_of(crop) for node in sums)


def _only_use(assignment: ast.Assign, function: ast.FunctionDef) -> ast.Name | None:
    """Of the value that it gives to a name."""
    name = ast.unparse(assignment.targets[0])
    uses: list[ast.Name] = []
    for statement in function.body[function.body.index(assignment) + 1 :]:
        names = [node for node in ast.walk(statement) if isinstance(node, ast.Name) and node.id == name]
        uses += [node for node in names if isinstance(node.ctx, ast.Load)]
        if name in map(ast.unparse, getattr(statement, "targets", ())):
            break
    return uses[0] if len(uses) == 1 else None
