"""How often subjects, copies, lineages and missing codes are found, and how often where there are none.

Run it with `python -m tests.data.simulation [TABLES]`. Columns have neutral names.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from binfeat_dask.data.load import load
from binfeat_dask.data.spec import DataSpec
from binfeat_dask.errors import InputError


def measurements(random, n_rows, n_columns, subjects=None, shared=0.0):
    """Correlated columns of the usual kinds. `shared` is the part of their variance that is the subject's."""
    loadings = random.normal(size=(2, n_columns)) * random.uniform(0, 0.7)

    def draw(n):
        values = random.normal(size=(n, 2)) @ loadings + random.normal(size=(n, n_columns))
        return values / np.sqrt(1 + (loadings**2).sum(axis=0))

    latent = draw(n_rows)
    if subjects is not None:
        latent = np.sqrt(shared) * draw(subjects.max() + 1)[subjects] + np.sqrt(1 - shared) * latent
    forms = [
        lambda z: (60 + 14 * z).round(),
        lambda z: (5 + z).round(2),
        lambda z: np.exp(2 + z).round(1),
        lambda z: np.exp(4 + 0.9 * z).round(),
        lambda z: (z > 0.5).astype(float),
        lambda z: np.digitize(z, [-0.8, 0, 0.8]) + 1.0,
        lambda z: np.exp(0.7 * z).round(),
        lambda z: np.array(list("abc"))[np.digitize(z, [-0.3, 0.7])],
    ]
    kinds = [0, 1, 2, *random.integers(len(forms), size=n_columns - 3)]
    table = pd.DataFrame({f"v{at}": forms[kind](latent[:, at]) for at, kind in enumerate(kinds)})
    return table.mask(random.random(table.shape) < random.choice([0, 0, 0.03]))


def labels(random, n_rows):
    return random.permutation(np.arange(n_rows) < n_rows * random.uniform(0.15, 0.4)).astype(int)


def size(random):
    return int(np.exp(random.uniform(np.log(100), np.log(2000)))), int(random.integers(5, 30))


def ordinary(random):
    """Independent rows, with the columns that look most like subjects and codes."""
    n_rows, n_columns = size(random)
    table = measurements(random, n_rows, n_columns)
    weight, height = random.normal(75, 15, n_rows).round(), random.normal(1.7, 0.09, n_rows)
    diagnosis = random.zipf(1.3, n_rows) % 80
    extras = [
        {"w": weight, "b": (weight / height**2).round(1), "l": (weight * 2.2).round()},
        {"d": [f"K{code}" for code in diagnosis], "c": [f"c{code % 7}" for code in diagnosis]},
        {"s": [f"h{site}" for site in random.integers(25, size=n_rows)]},
        {"k": np.minimum(np.exp(random.normal(5, 1, n_rows)).round(), 999)},
        {"n": random.negative_binomial(0.5, 0.3, n_rows), "r": random.integers(-1, 2, n_rows)},
        {"o": random.choice([0, 5, 10, 20, 1000], n_rows), "a": random.integers(18, 100, n_rows)},
    ]
    for extra in extras:
        table = table.assign(**extra) if random.random() < 0.5 else table
    return table, labels(random, n_rows)


def narrow_bits(random):
    n_rows, n_columns = size(random)
    latent = random.normal(size=(n_rows, 1)) * random.uniform(0, 1.2) + random.normal(
        size=(n_rows, n_columns)
    )
    return pd.DataFrame(latent > random.uniform(0, 1.8, n_columns)).add_prefix("v"), labels(random, n_rows)


def with_subjects(random):
    n_subjects, most = int(random.integers(30, 400)), int(random.integers(3, 9))
    subjects = np.repeat(np.arange(n_subjects), random.integers(1, most + 1, n_subjects))
    subjects = random.permutation(subjects) if random.random() < 0.5 else subjects
    table = measurements(random, len(subjects), size(random)[1], subjects, random.uniform(0.5, 0.98))
    codes = random.choice(10**7, n_subjects, replace=False)[subjects]
    names = [subjects + 1, codes, [f"Q-{code:x}" for code in codes]][random.integers(3)]
    table.insert(int(random.integers(table.shape[1])), "u", names)
    y = labels(random, n_subjects)[subjects] if random.random() < 0.5 else labels(random, len(subjects))
    return table, y, subjects


def with_copies(random):
    n_rows, n_columns = size(random)
    is_bits = random.random() < 0.4
    bits = pd.DataFrame(random.random((n_rows, 8 * n_columns)) < random.uniform(0.15, 0.5)).add_prefix("v")
    table = bits if is_bits else measurements(random, n_rows, n_columns + 2)
    extra = random.integers(n_rows, size=int(n_rows * random.uniform(0.1, 3)))
    rows = random.permutation(np.append(np.arange(n_rows), extra))
    return table.iloc[rows].reset_index(drop=True), labels(random, n_rows)[rows], rows


def genes(random, n_lineages):
    """Inherited genes that are now and then gained or lost, among sporadic ones."""
    n_rows = int(random.integers(max(60, 5 * n_lineages), 400))
    lineages = random.choice(n_lineages, n_rows, p=random.dirichlet(np.full(n_lineages, 3)))
    n_inherited = int(random.integers(200, 600))
    inherited = (random.random((n_lineages, n_inherited)) < random.uniform(0.1, 0.6, n_inherited))[lineages]
    inherited ^= random.random(inherited.shape) < random.uniform(0.005, 0.06)
    n_sporadic = int(n_inherited * random.uniform(0, 8))
    load_of = np.exp(random.normal(0, random.choice([0, 0.3]), (n_rows, 1)))
    sporadic = random.random((n_rows, n_sporadic)) < random.uniform(0.01, 0.3, n_sporadic) * load_of
    return np.hstack([inherited, sporadic]), labels(random, n_rows), lineages


def with_codes(random):
    table, y = ordinary(random)
    numbers = table.filter(like="v").select_dtypes("number")
    name = random.choice(numbers.columns)
    high = table[name].max()
    codes = [-9, -99, -999, *(code for code in (9, 99, 999, 888, 9999, 99999) if code >= 2.2 * high)]
    rows = random.choice(len(table), max(3, int(len(table) * random.uniform(0.01, 0.3))), replace=False)
    table.loc[rows, name] = code = random.choice(codes)
    return table, y, {name: (code,)}


def read(table, y, **options):
    """None if it stops to ask."""
    try:
        return load("simulated", DataSpec(**options), table, y)
    except InputError:
        return None


def gap_codes(dataset):
    return {name: entry.gap_codes for name, entry in dataset.codebook.entries.items() if entry.gap_codes}


def finds_groups(table, y, truth):
    """Nearly every row that has a partner must share its group, and the groups must not be much larger."""
    dataset = read(table, y)
    if dataset is None or dataset.groups is None:
        return False
    is_whole = pd.Series(dataset.groups).groupby(truth).transform("nunique") == 1
    return is_whole.mean() > 0.99 and adjusted_rand_score(truth, dataset.groups) > 0.9


def finds_lineages(random):
    X, y, truth = genes(random, int(random.integers(4, 40)))
    groups = read(X, y, groups="auto").groups
    return groups is not None and adjusted_rand_score(truth, groups) > 0.9


def finds_codes(random):
    table, y, truth = with_codes(random)
    return gap_codes(read(table, y, groups="none")) == truth


def claims_groups(table, y):
    dataset = read(table, y)
    return dataset is None or dataset.groups is not None


FOUND = {
    "subjects": lambda random: finds_groups(*with_subjects(random)),
    "copies": lambda random: finds_groups(*with_copies(random)),
    "lineages": finds_lineages,
    "missing codes": finds_codes,
}
FALSE_ALARMS = {
    "subjects": lambda random: claims_groups(*ordinary(random)),
    "copies": lambda random: claims_groups(*narrow_bits(random)),
    "lineages": lambda random: read(*genes(random, 1)[:2], groups="auto").groups is not None,
    "missing codes": lambda random: bool(gap_codes(read(*ordinary(random), groups="none"))),
}


def rate(trial, seeds):
    return np.mean([trial(np.random.default_rng(seed)) for seed in seeds])


def main(n_tables=300):
    # Not the seeds that the thresholds were set on, which are under 1,000.
    seeds = range(1000, 1000 + n_tables)
    print("| | Found | False alarms |\n|---|---|---|")
    for name in FOUND:
        print(
            f"| {name} | {rate(FOUND[name], seeds):.1%} | {rate(FALSE_ALARMS[name], seeds):.1%} |", flush=True
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
