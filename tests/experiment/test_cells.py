import numpy as np
import pytest
from imblearn.over_sampling import ADASYN, SMOTE, BorderlineSMOTE
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import NearMiss
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from binfeat_dask.experiment.identity import seed_from
from binfeat_dask.methods import (
    C45Classifier,
    ForestClassifier,
    RelocatingSafeLevelSMOTE,
    SupportVectorClassifier,
)
from binfeat_dask.methods.registry import STUDY_1, Axis
from binfeat_dask.steps.values import Failure, Scored
from tests.support import bits, run_here, small_job

LOGISTIC = "sklearn.linear_model.LogisticRegression"


@pytest.mark.parametrize(
    ("labels", "steps"),
    [
        (("pca", "smote", "sklearn.svm.SVC"), [PCA(0.95), SMOTE(), SVC()]),
        (("none", "smote", "svm"), [None, SMOTE(), SupportVectorClassifier()]),
        (("none", "borderline", "rf"), [None, BorderlineSMOTE(m_neighbors=5), ForestClassifier()]),
        (("none", "adasyn", "c45"), [None, ADASYN(), C45Classifier()]),
        (("pca", "rsls", LOGISTIC), [PCA(0.95), RelocatingSafeLevelSMOTE(), LogisticRegression()]),
        (
            ("sklearn.feature_selection.SelectKBest(k=3)", "imblearn.under_sampling.NearMiss", LOGISTIC),
            [SelectKBest(k=3), NearMiss(), LogisticRegression()],
        ),
    ],
)
def test_a_cell_equals_an_imbalanced_learn_pipeline_on_its_fold(labels, steps):
    random = np.random.default_rng(0)
    y = (np.arange(150) < 40).astype(int)
    X = random.normal(0.5 * y[:, None], 1, (150, 6)) * np.arange(1, 7)
    grid = dict(zip(["extractors", "oversamplers", "classifiers"], labels, strict=True))
    for cell in run_here(small_job(data=(X, y), **grid)).itertuples():
        split = cell.cell.place.split
        for label, step in zip(labels, steps, strict=True):
            if hasattr(step, "random_state"):
                step.random_state = seed_from(0, split.repeat, split.fold, label)
        pipeline = make_pipeline(StandardScaler(), *steps).fit(X[split.train], y[split.train])
        test = X[split.test]
        expected = (
            pipeline.decision_function(test) if "svm" in labels[2] else pipeline.predict_proba(test)[:, 1]
        )
        np.testing.assert_allclose(cell.result.scores[:, 1], expected, atol=1e-7)
        np.testing.assert_array_equal(cell.result.y_pred, pipeline.predict(test))


def four_rows(n_rows=48):
    X = np.array([[0, 0, 1], [0, 1, 1], [1, 0, 0], [1, 1, 0]])[np.arange(n_rows) % 4]
    return X, (np.arange(n_rows) % 12 < 3).astype(int)


def far_apart():
    X, y = bits(60)
    return X + 50.5 * y[:, None] + np.random.default_rng(0).random(X.shape), y


def identical_minority():
    X, y = bits(60, minority=0.2)
    return np.where(y[:, None], X[0], X), y


def scattered_minority():
    return np.arange(120.0)[:, None] * [1, 2] % 113.5, (np.arange(120) % 12 == 0).astype(int)


@pytest.mark.parametrize(
    ("data", "folds", "notes"),
    [
        (four_rows(), 2, ["tsne: perplexity lowered"]),
        (
            bits(12, minority=0.3),
            2,
            [
                "tsne: perplexity lowered",
                "umap: n_neighbors lowered",
                "smote: class 1: k_neighbors lowered from 5 to 1",
            ],
        ),
        (bits(4, minority=0.5), 2, ["knn: .*lowered"]),
        (
            bits(30, minority=0.05),
            2,
            [f"{name}: class 1: no rows added" for name in STUDY_1[Axis.OVERSAMPLER][1:]],
        ),
        (far_apart(), 2, ["adasyn: class 1: no rows added", "borderline: class 1: no rows added"]),
        (identical_minority(), 2, ["dbsmote: class 1: no rows added"]),
        (scattered_minority(), 2, ["safe_level: class 1: no rows added", "rsls: class 1: no rows added"]),
    ],
    ids=[
        "four distinct",
        "few",
        "fewest",
        "one minority row",
        "far apart",
        "identical minority",
        "all outcasts",
    ],
)
def test_degenerate_data_gives_ok_cells_that_say_what_was_adjusted(data, folds, notes):
    grid = {f"{axis}s": list(STUDY_1[axis]) for axis in Axis} | {
        "classifiers": "knn,c45,rf(n_estimators=5),svm"
    }
    cells = run_here(small_job(data=data, folds=folds, keep=["*"], **grid))
    assert {result.note for result in cells.result if isinstance(result, Failure)} == set()
    assert [note for note in notes if not cells.note.str.contains(note).any()] == []


def test_a_note_names_a_class_by_the_users_label():
    X, y = bits(12)
    cells = run_here(small_job(data=(X, np.where(y, 7, 9)), oversamplers="smote", classifiers="svm", folds=2))
    assert set(cells.note) == {"smote: class 7: k_neighbors lowered from 5 to 1"}


def test_an_ica_that_does_not_converge_is_noted():
    assert run_here(small_job(extractors="ica(max_iter=1)")).note.str.contains("ica: did not converge").all()


def test_a_failed_step_fails_the_cells_that_follow_it_and_no_other():
    cells = run_here(small_job(extractors="none,tests.plugins.BrokenExtractor", oversamplers="none,smote"))
    broken = cells.extractor != "none"
    assert set(cells.note[broken]) == {"BrokenExtractor: ArithmeticError: no map today"}
    assert all(isinstance(result, Scored) for result in cells.result[~broken])


def test_a_plug_in_that_writes_over_its_input_harms_no_other_cell():
    data = far_apart()[0] % 1, far_apart()[1]
    with_vandals = run_here(
        small_job(data=data, oversamplers="tests.plugins.Vandal,none", classifiers="tests.plugins.Vandal,svm")
    )
    assert all(isinstance(result, Scored) for result in with_vandals.result)
    alone = run_here(small_job(data=data, classifiers="svm"))
    assert (
        with_vandals.query("oversampler == 'none' and classifier == 'svm'").roc_auc.tolist()
        == alone.roc_auc.tolist()
    )


def test_synthetic_rows_are_counted_and_copies_are_not_novel():
    X, y = far_apart()
    samplers = "smote,imblearn.over_sampling.RandomOverSampler,spread_subsample,none"
    cells = run_here(small_job(data=(X, y), oversamplers=samplers))
    assert cells[["n_synthetic", "n_novel"]][:4].to_numpy().tolist() == [[16, 16], [16, 0], [0, 0], [0, 0]]


def test_weights_reach_the_classifier_or_become_a_draw_with_a_note():
    prior = "sklearn.dummy.DummyClassifier"
    job = small_job(data=bits(900), oversamplers="class_balancer", classifiers=[prior, "tests.plugins.Probe"])
    weighted, drawn = run_here(job)[:2].itertuples()
    assert (weighted.note, weighted.result.scores[0].tolist()) == ("", pytest.approx([0.5, 0.5]))
    assert "weighted draw" in drawn.note
    plain = run_here(small_job(data=bits(900), classifiers="tests.plugins.Probe")).result[0]
    assert drawn.result.scores[:, 1].mean() > plain.scores[:, 1].mean() + 0.08


def test_class_weights_are_given_by_the_users_labels():
    X, y = bits()
    labels = np.array(["well", "ill"])[y]
    cells = run_here(small_job(data=(X, labels), classifiers="svm(class_weight=[{ill: 0.01}, {well: 0.01}])"))
    assert cells.groupby("classifier").sensitivity.mean().tolist() == [0, 1]
