import pytest

from tfdebug.lessons import generated_source, running
from tfdebug.lessons.course import LESSONS
from tfdebug.lessons.lesson import READ
from tfdebug.pipeline.steps import Step
from tfdebug.render.html import fragment
from tfdebug.tools.batches.shuffling import Shuffle, mixing
from tfdebug.tracing.notebook import trace_steps

ANSWERS = {
    "bytes": "An error once records",
    "static-and-dynamic": "An error while the graph",
    "batching": "An error once records",
    "squares": "14 squares",
    "five-crops": "An error while the graph",
    "one-or-many": "A batch of shape [128, 1920, 60, 2]",
    "shuffle": "15 batches, most of them of a single class",
    "damaged-shard": "10 images",
    "leak": "Validation images that the model also",
    "mask-left-behind": "16 images, about half",
    "drawn-once": "The same amount",
}
RIGHT_EDITS = {
    "leak": {"Shuffle only once"},
    "mask-left-behind": {"Draw a seed, and give it to both", "Stack them, and flip the stack"},
    "drawn-once": {"Use tf.random"},
}
IN_CELLS = {name: lesson for name, lesson in LESSONS.items() if not lesson.edits}
each_lesson = pytest.mark.parametrize("lesson", LESSONS.values(), ids=LESSONS)
TO_64 = Step("reshape", {"shape": "64,64"})
BY_4 = Step("batch", {"batch_size": 4})


def marked(lesson, steps, folder=None):
    dataset = running.dataset_of(folder or lesson.folder)
    return running.mark(lesson, trace_steps(dataset, steps, running.ELEMENTS)).text


@each_lesson
def test_the_run_bears_out_exactly_the_answer_that_the_lesson_explains(lesson):
    (right,) = [claim.text for claim in lesson.guesses if claim.holds(running.run_mistake(lesson))]
    assert right.startswith(ANSWERS[lesson.name])
    assert running.answer(lesson, right).text.startswith("You are right. It gives")
    assert running.answer(lesson, "another").text.lower() == f"no. it gives {right}.".lower()
    assert "<img" in fragment(running.question(lesson))
    assert lesson.why[:20] in fragment(running.explanation(lesson))
    assert generated_source(f"lesson:{lesson.name}") == lesson.folder


@pytest.mark.parametrize("lesson", IN_CELLS.values(), ids=IN_CELLS)
def test_the_start_fails_and_the_solution_passes(lesson):
    assert "Not yet" in marked(lesson, lesson.steps)
    assert "Fixed" in marked(lesson, lesson.solution, lesson.flipped_byte and running.repaired_folder(lesson))


@pytest.mark.parametrize(
    ("name", "steps", "words"),
    [
        (
            "bytes",
            [Step("parse"), Step("decode", {"way": "int64"}), TO_64, Step("cast", {"dtype": "float64"})],
            "8 of 8",
        ),
        ("bytes", [Step("parse"), Step("decode", {"way": "float64"}), TO_64, Step("cast")], "Fixed"),
        (
            "static-and-dynamic",
            [*READ, Step("py_function"), Step("ensure_shape", {"shape": "96,128,3", "check": False}), Step("resize")],
            "[96, 128, 3] is promised, and is untrue of 4",
        ),
        ("batching", [*READ, Step("padded_batch", {"batch_size": 4})], "Fixed"),
        ("batching", [*READ, Step("ragged_batch", {"batch_size": 4})], "Fixed"),
        ("batching", [*READ, Step("resize", {"size": "32,32", "fit": "pad"}), BY_4], "Fixed"),
        ("batching", [*READ, Step("batch", {"batch_size": 1})], "12 elements"),
        ("squares", [*READ, Step("patches")], "Fixed"),
        ("squares", [*READ, Step("tiles"), Step("cast", {"scale": "to -1..1"}), Step("shuffle")], "Fixed"),
        ("squares", [*READ, Step("tiles"), Step("flip", {"way": "flip_up_down"})], "14 of 14"),
        ("five-crops", [*READ, Step("resize"), Step("crop", {"where": "five"})], "30 of 30"),
        (
            "five-crops",
            [*READ, Step("resize", {"size": "320,64"}), Step("reshape", {"shape": "5,64,64,3"})],
            "30 of 30",
        ),
        ("shuffle", [*READ, Step("batch", {"batch_size": 16}), Step("shuffle")], "poorly mixed"),
    ],
)
def test_other_fixes_are_judged_by_what_they_give(name, steps, words):
    assert words in marked(LESSONS[name], steps)


@pytest.mark.parametrize("buffer", [80, 120, 170])
def test_the_shuffle_lesson_agrees_with_the_batches_page(buffer):
    lesson = LESSONS["shuffle"]
    words = marked(lesson, [*READ, Step("shuffle", {"buffer": buffer}), Step("batch", {"batch_size": 16})])
    assert ("Fixed" in words) == mixing(running.dataset_of(lesson.folder), 16, Shuffle(buffer)).mixes_well


@pytest.mark.parametrize("name", RIGHT_EDITS)
def test_only_the_edits_that_work_pass(name):
    lesson = LESSONS[name]
    tried = {words: list(running.try_edit(lesson, words)) for words in lesson.edits}
    assert {words for words, blocks in tried.items() if blocks[0].tone == "success"} == RIGHT_EDITS[name]
    assert lesson.right_edit in RIGHT_EDITS[name]
    assert "<img" in fragment(tried[lesson.right_edit])
