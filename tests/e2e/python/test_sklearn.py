"""trimpot.sklearn.SearchCV, against scikit-learn's estimator checks and RandomizedSearchCV."""

import pickle

import joblib
import numpy as np
import pytest
import sklearn
from scipy import stats
from sklearn.base import BaseEstimator
from sklearn.datasets import load_iris
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold, RandomizedSearchCV, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

import trimpot as package
from trimpot.sklearn import SearchCV

X, Y = load_iris(return_X_y=True)


class Bowl(BaseEstimator):
    """Its score is known, and it fails for a negative n."""

    def __init__(self, x=0.0, n=0, other=None):
        self.x, self.n, self.other = x, n, other

    def fit(self, X, y=None):
        if self.n < 0:
            raise ValueError("negative")
        return self

    def score(self, X, y=None):
        return X.mean() / 100 - (np.log10(self.x) + 2) ** 2 - abs(self.n - 3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("estimator", "name"), [(Ridge(), "alpha"), (LogisticRegression(), "C")])
def test_it_passes_the_checks_that_randomized_search_passes(estimator, name):
    def passed(kind):
        search = kind(estimator, {name: [0.1, 1.0]}, n_iter=2, cv=2, error_score="raise", random_state=0)
        results = check_estimator(search, on_fail=None)
        return [result["check_name"] for result in results if result["status"] == "passed"]

    theirs = passed(RandomizedSearchCV)
    assert len(theirs) > 40 and passed(SearchCV) == theirs


def test_the_same_candidates_give_the_same_results():
    grid = [{"svc__kernel": ["linear"], "svc__C": [10, 0.01]}, {"svc": [LogisticRegression()]}]
    options = {"n_iter": 3, "scoring": ["accuracy", "f1_macro"], "refit": "f1_macro", "return_train_score": True}
    ours, theirs = (
        kind(make_pipeline(StandardScaler(), SVC()), grid, cv=GroupKFold(3), **options).fit(
            X, Y, groups=np.arange(150) % 7
        )
        for kind in (SearchCV, RandomizedSearchCV)
    )
    assert ours.cv_results_.keys() == theirs.cv_results_.keys()
    assert sorted(ours.cv_results_["split1_train_accuracy"]) == sorted(theirs.cv_results_["split1_train_accuracy"])
    assert (ours.best_score_, ours.best_params_) == (theirs.best_score_, theirs.best_params_)
    assert (pickle.loads(pickle.dumps(ours)).predict(X) == theirs.predict(X)).all()


def test_it_works_in_a_pipeline_in_other_processes():
    search = SearchCV(SVC(), {"C": stats.loguniform(0.01, 100)}, n_iter=4, cv=2, random_state=0)
    pipeline = Pipeline([("scale", StandardScaler()), ("search", search)])
    assert pipeline.fit(X, Y).score(X, Y) > 0.9
    with joblib.parallel_config("multiprocessing"):
        assert cross_val_score(pipeline, X, Y, cv=2, n_jobs=2, error_score="raise").min() > 0.9


def test_metadata_is_routed():
    with sklearn.config_context(enable_metadata_routing=True):
        model = (
            LogisticRegression(max_iter=500).set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        )
        search = SearchCV(model, {"C": [1]}, n_iter=1, cv=2).fit(X, Y, sample_weight=(Y != 2) * 1.0)
    assert search.best_score_ == 1 and 2 not in search.predict(X)


@pytest.mark.parametrize(
    ("x", "n"),
    [
        (stats.loguniform(1e-6, 1), stats.randint(0, 10)),
        (stats.expon(scale=0.1), stats.poisson(5)),
        (package.double(1e-6, 1, log=True), np.arange(10)[::-1]),
    ],
)
def test_it_takes_distributions_and_learns(x, n):
    search = SearchCV(Bowl(), {"x": x, "n": n, "other": [None, [1], {}]}, n_iter=35, cv=2, random_state=0).fit(X)
    assert search.best_params_["n"] == 3 and isinstance(search.best_params_["n"], (int, np.integer))
    assert search.best_params_["x"] == pytest.approx(0.01, rel=0.2)


def test_failures_are_survived_unless_all_fail():
    with pytest.warns((FitFailedWarning, UserWarning)):
        search = SearchCV(Bowl(0.01), {"n": range(-12, 2)}, n_iter=14, cv=2, random_state=0).fit(X)
    assert search.best_params_ == {"n": 1}
    with pytest.raises(ValueError, match="All the 4 fits failed"):
        SearchCV(Bowl(), {"n": [-1, -2]}, n_iter=2, cv=2).fit(X)


@pytest.mark.filterwarnings("error")
def test_it_stops_a_candidate_between_folds():
    space = {"x": stats.loguniform(1e-6, 1), "n": stats.randint(0, 10)}
    search = SearchCV(Bowl(), space, n_iter=30, cv=10, random_state=0, early_stopping=True).fit(X)
    results = search.cv_results_
    assert results["stopped_early"].sum() >= 8 and not results["stopped_early"][search.best_index_]
    assert (np.isnan(results["split9_test_score"]) == results["stopped_early"]).all()
    assert search.best_params_["n"] == 3
