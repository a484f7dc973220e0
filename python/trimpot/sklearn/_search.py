"""A drop-in for RandomizedSearchCV.

It inherits all but fit(). scikit-learn's own runs every fold of a candidate, and raises if all fits of one batch fail.
"""

from __future__ import annotations

import math
import time
import warnings
from typing import Any

from joblib import effective_n_jobs
from sklearn.base import clone, is_classifier
from sklearn.metrics._scorer import _MultimetricScorer
from sklearn.model_selection import RandomizedSearchCV, check_cv
from sklearn.model_selection._validation import _fit_and_score, _insert_error_scores, _warn_or_raise_about_fit_failures
from sklearn.utils import check_random_state, indexable
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import _check_method_params

from .._client import scratch
from .._connection import new_key
from ._candidates import Candidates
from ._rounds import Candidate, Rounds

_UNLIMITED = 2**31 - 1


class SearchCV(RandomizedSearchCV):  # type: ignore[misc]
    """As RandomizedSearchCV, but each candidate is chosen by `algorithm` from the scores of the earlier ones.

    With `early_stopping`, a candidate that is clearly behind is not run on its remaining folds. Its missing scores and
    its mean are NaN, and cv_results_["stopped_early"] is true.
    """

    _parameter_constraints = {
        **RandomizedSearchCV._parameter_constraints,
        "algorithm": [str],
        "early_stopping": ["boolean", str, dict],
    }

    def __init__(
        self,
        estimator: Any,
        param_distributions: Any,
        *,
        n_iter: int = 10,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: Any = None,
        error_score: float | str = math.nan,
        return_train_score: bool = False,
        algorithm: str = "auto",
        early_stopping: bool | str | dict[str, Any] = False,
    ) -> None:
        super().__init__(
            estimator,
            param_distributions,
            n_iter=n_iter,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            random_state=random_state,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.algorithm = algorithm
        self.early_stopping = early_stopping

    def _score_of(self, record: dict[str, Any]) -> float:
        """Of several scores, the search follows the one that `refit` names, or else the first."""
        scores = record["test_scores"]
        if isinstance(scores, dict):
            scores = scores[self.refit if isinstance(self.refit, str) and self.refit in scores else next(iter(scores))]
        return math.nan if record["fit_error"] else float(scores)

    def _search(self, X: Any, y: Any, scorers: Any, routed: Any) -> list[Candidate]:
        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        splits = list(splitter.split(X, y, **routed.splitter.split))  # once, so that all candidates get the same
        if not splits:
            raise ValueError("No fits were performed. Was the CV iterator empty?")
        self.n_splits_ = len(splits)
        if self.verbose > 0:
            print(f"Fitting up to {len(splits)} folds for each of {self.n_iter} candidates")
        parallel = Parallel(n_jobs=self.n_jobs, pre_dispatch=self.pre_dispatch)

        def fit_one(candidate: Candidate, fold: int) -> Any:
            return delayed(_fit_and_score)(
                clone(self.estimator),
                X,
                y,
                train=splits[fold][0],
                test=splits[fold][1],
                parameters=candidate.params,
                scorer=scorers,
                fit_params=routed.estimator.fit,
                score_params=routed.scorer.score,
                return_train_score=self.return_train_score,
                return_times=True,
                error_score=self.error_score,
                verbose=self.verbose,
                split_progress=(fold, len(splits)),
                candidate_progress=(candidate.number, self.n_iter),
            )

        random = check_random_state(self.random_state)
        candidates = Candidates(self.param_distributions, random)
        experiment = scratch().create(
            f"search-{new_key()}",
            candidates.space,
            direction="maximize",
            algorithm=self.algorithm,
            seed=int(random.randint(_UNLIMITED)),
            objective={"metricStrategies": [{"name": "value", "value": "latest"}]},
            maxFailedTrialCount=_UNLIMITED,
            earlyStopping=self.early_stopping
            if isinstance(self.early_stopping, (str, dict))
            else "auto"
            if self.early_stopping
            else None,
        )
        try:
            with parallel:
                rounds = Rounds(
                    experiment,
                    candidates,
                    lambda fits: parallel(fit_one(*fit) for fit in fits),
                    self._score_of,
                    len(splits),
                    bool(self.early_stopping),
                )
                return rounds.run(self.n_iter, effective_n_jobs(self.n_jobs))
        finally:
            experiment.delete()

    def _results(self, done: list[Candidate]) -> dict[str, Any]:
        records = [record for candidate in done for record in candidate.folds]
        _warn_or_raise_about_fit_failures(records, self.error_score)
        if callable(self.scoring):
            _insert_error_scores(records, self.error_score)
        scores = records[0]["test_scores"]
        self.multimetric_ = isinstance(scores, dict)
        missing = dict.fromkeys(scores, math.nan) if self.multimetric_ else math.nan
        padded = []
        for candidate in done:
            # The times repeat the last fold's, so that their mean stays that of a fit.
            not_run = {
                **candidate.folds[-1],
                **{key: missing for key in candidate.folds[-1] if key.endswith("_scores")},
            }
            padded += candidate.folds + [not_run] * (self.n_splits_ - len(candidate.folds))
        more = {"stopped_early": [candidate.stopped for candidate in done]} if self.early_stopping else None
        with warnings.catch_warnings():
            if not any(math.isnan(self._score_of(record)) for record in records):
                warnings.filterwarnings("ignore", "One or more of the .* scores are non-finite")
            return dict(self._format_results([candidate.params for candidate in done], self.n_splits_, padded, more))

    def _refit(self, X: Any, y: Any, fit_params: dict[str, Any]) -> None:
        self.best_estimator_ = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
        began = time.time()
        self.best_estimator_.fit(*((X,) if y is None else (X, y)), **fit_params)
        self.refit_time_ = time.time() - began
        if hasattr(self.best_estimator_, "feature_names_in_"):
            self.feature_names_in_ = self.best_estimator_.feature_names_in_

    def fit(self, X: Any, y: Any = None, **params: Any) -> SearchCV:
        """Searches, and with `refit` trains the best candidate on all of X. `params` are as for RandomizedSearchCV."""
        self._validate_params()
        scorers, refit_metric = self._get_scorers()
        X, y = indexable(X, y)
        routed = self._get_routed_params_for_fit(_check_method_params(X, params=params))
        done = self._search(X, y, scorers, routed)
        if len(done) < self.n_iter:
            warnings.warn(
                f"The total space of parameters {len(done)} is smaller than n_iter={self.n_iter}.", stacklevel=2
            )
        results = self._results(done)
        if callable(self.scoring) and self.multimetric_:
            self._check_refit_for_multimetric(done[0].folds[0]["test_scores"])
            refit_metric = self.refit
        if self.refit or not self.multimetric_:
            self.best_index_ = self._select_best_index(self.refit, refit_metric, results)
            self.best_params_ = results["params"][self.best_index_]
            if not callable(self.refit):
                self.best_score_ = results[f"mean_test_{refit_metric}"][self.best_index_]
        if self.refit:
            self._refit(X, y, routed.estimator.fit)
        self.scorer_ = scorers._scorers if isinstance(scorers, _MultimetricScorer) else scorers
        self.cv_results_ = results
        return self
