import pytest

from binfeat_dask.data.load import load
from binfeat_dask.data.sample_size import SampleSize, rows_needed
from binfeat_dask.data.spec import DataSpec
from tests.support import mixed


# From pmsampsize 0.1.0 for Python with nagrsquared=0.15, which it turns into these rounded values.
@pytest.mark.parametrize(
    ("n_parameters", "prevalence", "r_squared", "n_rows"),
    [(24, 0.174, 0.09, 2278), (130, 0.05, 0.049, 23222), (1, 0.5, 0.112, 385), (1000, 0.01, 0.016, 557486)],
)
def test_the_rows_needed_are_pmsampsizes(n_parameters, prevalence, r_squared, n_rows):
    assert rows_needed(n_parameters, prevalence, r_squared) == n_rows
    assert rows_needed(n_parameters, prevalence) == pytest.approx(n_rows, rel=0.01)


def test_a_category_counts_once_for_each_level_but_the_first():
    dataset = load("a", DataSpec(target="y"), mixed())
    size = SampleSize.of(dataset.codebook, dataset.class_counts)
    assert size == SampleSize(120, "died", 30, 3 + 3 + 2)
    assert "3.8 for each. That falls short" in size.in_words


@pytest.mark.parametrize(("n_rows", "n_events"), [(1700, 271), (400, 20), (90_000, 45_000)])
def test_the_parameters_allowed_are_the_most_that_meet_the_criteria(n_rows, n_events):
    allowed = SampleSize(n_rows, "1", n_events, 1).n_parameters_allowed
    assert "That meets" in SampleSize(n_rows, "1", n_events, allowed).in_words
    assert "falls short" in SampleSize(n_rows, "1", n_events, allowed + 1).in_words
