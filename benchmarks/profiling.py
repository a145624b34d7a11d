"""`tfdebug profile` on slow scripts: the patched script against one that was tuned by hand, each in a fresh process.

python -m benchmarks.profiling [NAME...] [--twins]. With --twins, the hand-tuned ones should get no diff.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.slow_pipelines import HEAD, PIPELINES
from benchmarks.timing import TFDEBUG

EPOCHS = 5
ROUNDS = 4
RACE = f"""\
import importlib, json, sys, time
modules = [importlib.import_module(name) for name in sys.argv[1:]]
seconds = {{module.__name__: [] for module in modules}}
for turn in range({ROUNDS}):
    for module in modules[:: -1 if turn % 2 else 1]:
        if turn and module.__name__ == "slow":
            continue
        built = module.make()
        dataset, model = built if isinstance(built, tuple) else (built, None)
        if model:
            model.fit(dataset.take(2), verbose=0)
        epochs = []
        for epoch in range(1 if module.__name__ == "slow" else {EPOCHS}):
            began = time.perf_counter()
            model.fit(dataset, verbose=0) if model else sum(1 for _ in dataset)
            epochs.append(time.perf_counter() - began)
        seconds[module.__name__].append(sum(epochs) / len(epochs))
print(json.dumps({{name: min(times) for name, times in seconds.items()}}))
"""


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


def profiled(folder, name):
    began = time.perf_counter()
    command = [*TFDEBUG, "profile", f"{name}.py:make", "--json", "--diff", "edits.diff"]
    result = json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout)
    return result, time.perf_counter() - began


def race(folder, name):
    result, seconds = profiled(folder, "patched")
    subprocess.run(["patch", "-s", "-p1", "-i", "edits.diff"], cwd=folder, check=True)
    ran = subprocess.run([sys.executable, "-c", RACE, "slow", "patched", "tuned"], cwd=folder, capture_output=True)
    epoch = json.loads(ran.stdout.splitlines()[-1])
    gain, share = epoch["slow"] / epoch["patched"], epoch["tuned"] / epoch["patched"]
    print(f"{name}: {gain:.1f}x as fast, {share:.0%} of the hand-tuned speed, profiled in {seconds:.0f} s")
    for each in result["tuned"]["gains"] if result["tuned"] else ():
        print(f"    {each['edit']}: {each['first_epoch']:.1f}x, later {each['later_epochs']:.1f}x", flush=True)


def main(*arguments):
    for name in [each for each in arguments if each != "--twins"] or PIPELINES:
        with tempfile.TemporaryDirectory() as folder:
            shared, slow, tuned = PIPELINES[name]
            for module, code in {"slow": slow, "patched": slow, "tuned": tuned}.items():
                Path(folder, f"{module}.py").write_text(f"{head()}\n\n{shared}\n\n{code}")
            if "--twins" in arguments:
                result, seconds = profiled(folder, "tuned")
                edits = [each["edit"] for each in result["tuned"]["gains"]] if result["tuned"] else "no diff"
                print(f"{name}, tuned by hand: {edits}, in {seconds:.0f} s", flush=True)
            else:
                race(folder, name)


if __name__ == "__main__":
    main(*sys.argv[1:])
