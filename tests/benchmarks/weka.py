"""Times Weka's classes inside a warm JVM on one core. Needs Debian's `weka` and a JDK."""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

JAR = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))
RANKER = "weka.attributeSelection.Ranker"
DRIVER = Path(__file__).with_name("TimeWeka.java")


class Timed(NamedTuple):
    seconds: float
    output: list[int]  # a classifier's labels for its training rows, or the columns that a search chose


def weka_is_installed():
    """Says what to install if it is not."""
    found = JAR.is_file() and shutil.which("java") and shutil.which("javac")
    if not found:
        print("Weka is skipped: run `apt-get install weka default-jdk-headless`, or set WEKA_JAR.")
    return bool(found)


def time_weka(command, X, y, *, n_levels=None, search=RANKER, warm_seconds=3):
    """The least CPU time of the working thread, so compiling and collecting garbage are not counted.

    `command` is a class name and its options. A classifier is fitted and predicts its training rows; an
    evaluator is run under `search`. The work is repeated for `warm_seconds`, and at least twice.
    """
    with tempfile.TemporaryDirectory() as folder:
        arff = Path(folder) / "table.arff"
        _write_arff(arff, X, y, np.zeros(X.shape[1], int) if n_levels is None else n_levels)
        java = ["java", "-XX:+UseSerialGC", "-Xss64m", "-cp", JAR, DRIVER]
        if shutil.which("taskset"):
            java = ["taskset", "-c", str(max(os.sched_getaffinity(0))), *java]
        done = subprocess.run(
            [*java, arff, str(warm_seconds), search, *shlex.split(command)], capture_output=True, text=True
        )
    if done.returncode:
        raise RuntimeError(f"Weka failed on {command}:\n{done.stderr}")
    seconds, *output = done.stdout.splitlines()[-1].split()
    return Timed(float(seconds), [int(number) for number in output])


def _write_arff(path, X, y, n_levels):
    classes, labels = np.unique(y, return_inverse=True)
    lines = ["@relation table"]
    for j, m in enumerate([*n_levels, len(classes)]):
        lines.append(f"@attribute x{j} " + ("{" + ",".join(map(str, range(m))) + "}" if m else "numeric"))
    lines.append("@data")
    for row in np.column_stack([X, labels]).tolist():
        lines.append(",".join(f"{value:.17g}" for value in row).replace("nan", "?"))
    path.write_text("\n".join(lines))
