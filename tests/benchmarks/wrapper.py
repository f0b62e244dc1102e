"""Our wrapper against Weka's in a warm JVM: J48, one 5-fold cross-validation a subset, on one core."""

from binfeat_dask.methods.selectors.wrapper import WrapperSelector
from tests.benchmarks.c45 import J48, best_cpu_seconds, levels_of
from tests.benchmarks.forest import table
from tests.benchmarks.weka import time_weka, weka_is_installed

WRAPPER = f"weka.attributeSelection.WrapperSubsetEval -B {J48} -F 5 -T -1"  # -T -1: no repetitions
SEARCH = "weka.attributeSelection.GreedyStepwise"
SHAPES = {
    "tall 0/1": (4000, 20, 2, 0.3),
    "tall continuous": (2000, 16, 2, None),
    "wide 0/1": (180, 1000, 2, 0.3),
    "wide continuous": (100, 500, 2, None),
}


def compare(name, shape):
    (X, y), n_levels = table(*shape), levels_of(shape)
    theirs, chosen = time_weka(WRAPPER, X, y, n_levels=n_levels, search=SEARCH)
    # Weka stops at the first step that gains nothing. We take as many steps, and so try as many subsets.
    steps = min(len(chosen) + 1, shape[1])
    wrapper = WrapperSelector(k=steps, n_levels=n_levels, random_state=0)
    ours = best_cpu_seconds(lambda: wrapper.fit(X, y))
    return (
        f"| {name} | {len(X):,} × {shape[1]:,} | {steps} | {theirs:.2f} | {ours:.3f} | {theirs / ours:.1f} |"
    )


def main():
    if weka_is_installed():
        print("| Table | Rows × columns | Steps | Weka, s | Ours, s | Ratio |\n|---|---|---|---|---|---|")
        for name, shape in SHAPES.items():
            print(compare(name, shape), flush=True)


if __name__ == "__main__":
    main()
