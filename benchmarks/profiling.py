"""`tfdebug profile` on slow scripts: the patched script against one tuned separately, which should get no diff.

python -m benchmarks.profiling [NAME...]. All run in this process, so that TensorFlow is imported once.
"""

import contextlib
import functools
import importlib
import itertools
import linecache
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import tfdebug
from benchmarks import data
from benchmarks.slow_pipelines import HEAD, PIPELINES
from benchmarks.timing import timed
from tfdebug.runtime.tensorflow import tf

SECONDS = 10
TRAINED = 5
EPOCHS = 2
ROUNDS = 4
RACE_SECONDS = 4
"""Short epochs are noisy, so they get more rounds."""


@data.generated
def tables(folder, count):
    random = np.random.default_rng(0)
    rows = np.column_stack([random.standard_normal((count, 12)), random.integers(2, size=count)])
    np.savetxt(folder / "table.csv", rows, "%.4f", ",", header=",".join(f"c{n}" for n in range(13)), comments="")
    words = random.integers(2000, size=(count // 5, 20))
    (folder / "lines.txt").write_text("".join(" ".join(f"Word{n}" for n in line) + "\n" for line in words))


def head():
    return HEAD.format(
        photos=data.photo_folder(400),
        photo_records=data.photo_records(400),
        large=data.photo_folder(100, 1600, 1200),
        small=data.small_records(40_000, 4),
        packed=data.gzip_records(40_000, 4),
        tables=tables(20_000),
    )


def seconds_of_epochs(module, epochs):
    built = module.make()
    dataset, model = built if isinstance(built, tuple) else (built, None)
    if model:
        model.fit(dataset.take(2), verbose=0, shuffle=False)
        return [timed(lambda: model.fit(dataset, verbose=0, shuffle=False)) for _ in range(epochs)]
    return [timed(lambda: sum(1 for _ in dataset)) for _ in range(epochs)]


def mean_epoch(runs):
    """Of a training of five, from the best first epoch and the best later one: noise only ever slows a run."""
    return (min(run[0] for run in runs) + (TRAINED - 1) * min(min(run[1:]) for run in runs)) / TRAINED


def imported(name):
    sys.modules.pop(name, None)
    return importlib.import_module(name)


def race(name):
    """In a working folder with the three versions."""
    result = tfdebug.profile("patched.py:make", seconds=SECONDS)
    twin = tfdebug.profile("tuned.py:make", seconds=SECONDS / 2)
    if result.tuned:
        subprocess.run(["patch", "-s", "-p1"], input=result.tuned.diff.encode(), check=True)
    linecache.clearcache()
    (slow,) = seconds_of_epochs(imported("slow"), 1)
    runs = {imported(each): [] for each in ("patched", "tuned")}
    deadline = time.perf_counter() + RACE_SECONDS
    for turn in itertools.takewhile(lambda turn: turn < ROUNDS or time.perf_counter() < deadline, itertools.count()):
        for module in list(runs)[:: -1 if turn % 2 else 1]:
            runs[module].append(seconds_of_epochs(module, EPOCHS))
    patched, tuned = map(mean_epoch, runs.values())
    print(f"{name}: {slow / patched:.1f}x as fast, {tuned / patched:.0%} of the tuned speed")
    for who, profile in {"slow": result, "tuned": twin}.items():
        edits = [each.edit for each in profile.tuned.gains] if profile.tuned else "no diff"
        print(f"    {who}: {edits}; not checked: {list(profile.left_out) or 'nothing'}", flush=True)


def main(*names):
    sys.dont_write_bytecode = True
    for name in names or PIPELINES:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            shared, slow, tuned = PIPELINES[name]
            for module, code in {"slow": slow, "patched": slow, "tuned": tuned}.items():
                Path(f"{module}.py").write_text(f"{head()}\n\n{shared}\n\n{code}")
            sys.path.insert(0, folder)
            print(f"    in {timed(functools.partial(race, name)):.0f} s")
            tf.random.set_seed(None)


if __name__ == "__main__":
    main(*sys.argv[1:])
