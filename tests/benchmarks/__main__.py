"""`python -m tests.benchmarks [NAME ...]` runs the named benchmarks, or all, each in a fresh process."""

import subprocess
import sys

NAMES = ["forest", "svm", "tsne", "oversamplers", "c45", "rankers", "wrapper", "kernels"]
NAMES += ["reading", "commands", "exported", "scale", "large", "racing", "grid", "arena", "points"]
NAMES += ["wide", "genomes"]

for name in sys.argv[1:] or NAMES:
    if name not in NAMES:
        sys.exit(f"There is no benchmark {name!r}. The choices are: {', '.join(NAMES)}.")
    print(f"\n## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"tests.benchmarks.{name}"], check=True)
