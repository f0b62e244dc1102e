import numpy as np
import pytest

from binfeat_dask import InputError, Job
from binfeat_dask.experiment.axes import parse_pipeline
from binfeat_dask.experiment.plan import plan_job
from tests.support import ROOT, bits, small_job


def labels(job, position):
    return list(dict.fromkeys(pipeline.labels[position] for pipeline in job.pipelines()))


def test_an_axis_that_is_not_given_takes_study_ones_methods():
    assert len(Job.from_source("spect", controls=False).pipelines()) == 160


def test_lists_of_values_add_grid_points_and_labels_can_be_typed_back():
    classifiers = [
        {"method": "svm", "C": [1, 0.5], "kernel": "linear"},
        {"method": "sklearn.neural_network.MLPClassifier", "hidden_layer_sizes": [[4, 2]], "shuffle": False},
        {"method": "svm", "class_weight": {"1": 3}},
    ]
    found = labels(small_job(classifiers=classifiers), 2)
    assert found == [
        "svm(C=1, kernel=linear)",
        "svm(C=0.5, kernel=linear)",
        "sklearn.neural_network.MLPClassifier(hidden_layer_sizes=(4, 2), shuffle=False)",
        "svm(class_weight={'1': 3})",
    ]
    assert labels(small_job(classifiers=",".join(found)), 2) == found


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"oversamplers": "smot"}, "no oversampler 'smot'. Did you mean 'smote'"),
        ({"extractors": "smote"}, "list it under oversamplers"),
        ({"extractors": "umap(n_neighbours=5)"}, "Did you mean 'n_neighbors'"),
        ({"classifiers": "rf(n_estimators=0)"}, r"'n_estimators' .* must be an int in the range \[1"),
        ({"classifiers": "svm(kernel=rfb)"}, "must be a str among"),
        ({"classifiers": "svm(class_weight={yes: 2})"}, "'yes', which is not a class"),
        ({"classifiers": "none"}, "needs a classifier"),
        ({"classifiers": []}, "list of classifiers is empty"),
        ({"classifiers": "rf(max_depth=[])"}, "list for max_depth is empty"),
        ({"classifiers": "rf(500)"}, "cannot read the classifiers"),
        ({"classifiers": "rf(max_depth=print(1))"}, "cannot read the classifiers"),
        ({"classifiers": "sklearn.svm.SVM"}, "no class 'SVM'. Did you mean 'SV[CR]'"),
        ({"classifiers": "sklern.svm.SVC"}, "cannot import 'sklern.svm'"),
        ({"classifiers": "sklearn.linear_model.Ridge"}, "predicts numbers"),
        ({"extractors": "sklearn.manifold.TSNE"}, r"no transform\(\)"),
        ({"extractors": "pca>forward(include=x1)"}, "Put the selector first"),
        ({"oversamplers": "smote>rsls"}, "only extractors form chains"),
        ({"folds": 28}, "class '1' has 27 rows, fewer than the 28 folds. Use folds = 27 or fewer"),
        ({"folds": 1}, "at least 2 folds"),
        ({"repeats": 0}, "repeats cannot be 0"),
        ({"fold": 3}, "Did you mean 'folds'"),
        ({"data": (bits()[0], np.ones(90))}, "class"),
        ({"data": (bits()[0], np.arange(90) == 0)}, "has 1 row"),
        ({"groups": np.arange(90) // 30}, "in one group.*--positive.*--groups none"),
        ({"groups": np.arange(90) % 2}, "2 groups, fewer than the 3 folds"),
    ],
)
def test_a_job_that_cannot_work_is_refused_with_the_way_out(options, message):
    with pytest.raises(InputError, match=message):
        plan_job(small_job(**options))


def test_folds_are_ten_or_as_many_as_the_data_allows():
    def n_folds(**options):
        return plan_job(small_job(folds=None, **options))[0].n_folds

    assert (n_folds(), n_folds(data=bits(minority=0.04)), n_folds(groups=np.arange(90) % 6)) == (10, 4, 6)


def test_folds_are_stratified_differ_by_repeat_and_keep_groups_whole():
    _, y = bits()
    first, second = plan_job(small_job(repeats=2))[0].folds
    assert np.bincount(first[y == 1]).tolist() == [9, 9, 9]
    assert (first != second).any()
    groups = np.arange(90) % 13
    (grouped,) = plan_job(small_job(groups=groups))[0].folds
    assert len(set(zip(groups, grouped, strict=True))) == 13


def test_a_job_files_paths_start_from_its_folder_and_options_override_it(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text('seed = 4\nfolds = 3\n[datasets.a]\npath = "in/a.csv"\ntarget = "y"\nfolds = 5\n')
    job = Job.from_toml(path)
    assert (job.name, job.seed, job.datasets["a"].path) == ("mine", 4, tmp_path / "in/a.csv")
    job = Job.from_toml(path, seed=0, folds=7, target="z")
    assert (job.seed, job.datasets["a"].folds, job.datasets["a"].target) == (0, 7, "z")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("folds = ", "Invalid value"),
        ("folds = 3", "no dataset"),
        ("[datasets.spect]\nclassifiers = ['rf']", "Move it above"),
        ("[datasets.spect]\ntraget = 'y'", "Did you mean 'target'"),
    ],
)
def test_a_mistaken_job_file_is_named(tmp_path, text, message):
    (tmp_path / "job.toml").write_text(text)
    with pytest.raises(InputError, match=f"job.toml: .*{message}"):
        Job.from_toml(tmp_path / "job.toml")


@pytest.mark.parametrize("path", sorted((ROOT / "jobs").glob("*.toml")), ids=lambda path: path.stem)
def test_each_shipped_job_has_its_studys_grid(path):
    assert len(Job.from_toml(path).pipelines()) == {"study2": 528, "slurm": 22}.get(path.stem[:6], 160)


@pytest.mark.parametrize(
    ("entry", "parameters"),
    [
        ("sklearn.calibration.CalibratedClassifierCV(method=isotonic)", {"method": "isotonic"}),
        ({"method": "logistic", "C": float("inf")}, {"C": float("inf")}),
    ],
)
def test_awkward_parameters_survive_being_written_as_a_label(entry, parameters):
    (pipeline,) = small_job(classifiers=[entry]).pipelines()
    assert parse_pipeline(pipeline.labels).classifier.parameters == parameters
