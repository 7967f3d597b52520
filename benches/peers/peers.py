"""Times the Python peers on one workload, printing a line of JSON for each.

usage: peers.py TASK FOLDER

FOLDER holds `x`, `y` and `w` as little-endian doubles; `x` is stored by column and starts with the
intercept. A bootstrap's answer is its fit with the weights `w`.
"""

import json
import os
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import polars_ds as pds
import statsmodels.api as sm
from glum import GeneralizedLinearRegressor
from mapie.regression import CrossConformalRegressor, SplitConformalRegressor
from numpy.typing import NDArray
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.model_selection import PredefinedSplit
from threadpoolctl import threadpool_limits

Array = NDArray[np.float64]
REPLICATES = 1000
CORES = int(os.environ["CORES"])
TOLERANCE = 1e-6


def report(peer: str, seconds: float, answer: Any, timed: int | None = None) -> None:
    line = {"peer": peer, "seconds": seconds, "answer": list(map(float, answer)), "timed": timed}
    print(json.dumps(line), flush=True)


def time_once(peer: str, work: Callable[[], Any]) -> None:
    """The best of three runs, on all cores."""
    best = float("inf")
    for _ in range(3):
        start = time.perf_counter()
        answer = work()
        best = min(best, time.perf_counter() - start)
    report(peer, best, answer)


def time_replicates(peer: str, refit: Callable[[Array], Array], checked: Array) -> None:
    """Refits on one thread for about two seconds, scaled to all replicates on all cores."""
    rng = np.random.default_rng(0)
    with threadpool_limits(1):
        answer = refit(checked)
        start, done = time.perf_counter(), 0
        while done < REPLICATES and (done < 3 or time.perf_counter() - start < 2):
            refit(rng.poisson(1.0, len(checked)).astype(float))
            done += 1
        report(peer, (time.perf_counter() - start) * REPLICATES / done / CORES, answer, done)


def warm_refit(model: Any, x: Array, y: Array) -> Callable[[Array], Array]:
    """Refits from the full fit, on the rows that have weight."""
    full = model.fit(x, y).coef_.copy()

    def refit(weights: Array) -> Array:
        kept = np.flatnonzero(weights)
        model.coef_ = full.copy()
        fitted = model.fit(x.take(kept, axis=0), y[kept], sample_weight=weights[kept])
        return np.array(fitted.coef_, dtype=float).ravel()

    return refit


def coefficients(model: Any, x: Array, y: Array, weights: Array | None = None) -> Array:
    return np.array(model.fit(x, y, sample_weight=weights).coef_).ravel()


def sklearn_logistic(solver: str, warm: bool) -> Any:
    return LogisticRegression(
        C=np.inf, solver=solver, fit_intercept=False, tol=TOLERANCE, max_iter=9999, warm_start=warm
    )


def logistic_bootstrap(x: Array, y: Array, w: Array) -> None:
    x = np.ascontiguousarray(x)
    for solver in ["newton-cholesky", "lbfgs"]:
        time_replicates(
            f"scikit-learn {solver}", warm_refit(sklearn_logistic(solver, True), x, y), w
        )
    glum = GeneralizedLinearRegressor(
        family="binomial", alpha=0, fit_intercept=False, gradient_tol=TOLERANCE, warm_start=True
    )
    time_replicates("glum", warm_refit(glum, x, y), w)


def linear_bootstrap(x: Array, y: Array, w: Array) -> None:
    x = np.ascontiguousarray(x)
    models = {
        "LinearRegression": LinearRegression(fit_intercept=False),
        "Ridge(0)": Ridge(alpha=0, fit_intercept=False, solver="cholesky"),
    }
    for name, model in models.items():
        time_replicates(f"scikit-learn {name}", warm_refit(model, x, y), w)


def logistic_fit(x: Array, y: Array, _: Array) -> None:
    x = np.ascontiguousarray(x)
    for solver in ["newton-cholesky", "lbfgs"]:
        model = sklearn_logistic(solver, False)
        time_once(f"scikit-learn {solver}", partial(coefficients, model, x, y))
    time_once("statsmodels", lambda: sm.Logit(y, x, check_rank=False).fit(disp=0).params)


def logistic_counted(x: Array, y: Array, counts: Array) -> None:
    x = np.ascontiguousarray(x)
    for solver in ["newton-cholesky", "lbfgs"]:
        model = sklearn_logistic(solver, False)
        time_once(f"scikit-learn {solver}", partial(coefficients, model, x, y, counts))


def logistic_hc0(x: Array, y: Array, _: Array) -> None:
    model = sm.Logit(y, x, check_rank=False)
    time_once("statsmodels", lambda: model.fit(disp=0, cov_type="HC0").bse)


def poisson_hc0(x: Array, y: Array, _: Array) -> None:
    model = sm.Poisson(y, x, check_rank=False)
    time_once("statsmodels", lambda: model.fit(disp=0, cov_type="HC0").bse)


def logistic_marginal(x: Array, y: Array, _: Array) -> None:
    model = sm.Logit(y, x, check_rank=False)
    time_once("statsmodels", lambda: model.fit(disp=0).get_margeff().margeff)


def poisson_models(warm: bool) -> dict[str, Any]:
    shared = {"alpha": 0, "fit_intercept": False, "warm_start": warm}
    return {
        "scikit-learn": PoissonRegressor(solver="newton-cholesky", tol=TOLERANCE, **shared),
        "glum": GeneralizedLinearRegressor(family="poisson", gradient_tol=TOLERANCE, **shared),
    }


def poisson_fit(x: Array, y: Array, _: Array) -> None:
    for name, model in poisson_models(False).items():
        time_once(name, partial(coefficients, model, x, y))
    time_once("statsmodels", lambda: sm.Poisson(y, x, check_rank=False).fit(disp=0).params)


def poisson_bootstrap(x: Array, y: Array, w: Array) -> None:
    for name, model in poisson_models(True).items():
        time_replicates(name, warm_refit(model, np.ascontiguousarray(x), y), w)


def time_polars_ds(x: Array, y: Array, w: Array, field: str, **options: str) -> None:
    names = [f"x{j}" for j in range(x.shape[1])]
    frame = pl.DataFrame(x, schema=names).with_columns(y=y, w=w if len(w) else 1.0)
    table = pds.lin_reg_report(*names, target="y", **options).alias("table")
    time_once("polars-ds", lambda: frame.select(table).unnest("table")[field])


def linear_fit(x: Array, y: Array, w: Array) -> None:
    time_polars_ds(x, y, w, "beta")
    time_once("statsmodels", lambda: sm.OLS(y, x).fit().conf_int().mean(axis=1))


def linear_weighted(x: Array, y: Array, w: Array) -> None:
    time_polars_ds(x, y, w, "beta", weights="w")
    time_once("statsmodels", lambda: sm.WLS(y, x, w).fit().conf_int().mean(axis=1))


def linear_hc3(x: Array, y: Array, w: Array) -> None:
    time_polars_ds(x, y, w, "hc3_se", std_err="hc3")
    time_once("statsmodels", lambda: sm.OLS(y, x).fit(cov_type="HC3").bse)


def linear_cluster(x: Array, y: Array, sites: Array) -> None:
    options = {"cov_type": "cluster", "cov_kwds": {"groups": sites.astype(int)}}
    time_once("statsmodels", lambda: sm.OLS(y, x).fit(**options).bse)


def linear_newey_west(x: Array, y: Array, _: Array) -> None:
    options = {"cov_type": "HAC", "cov_kwds": {"maxlags": 10}}
    time_once("statsmodels", lambda: sm.OLS(y, x).fit(**options).bse)


def linear_studentized(x: Array, y: Array, w: Array) -> None:
    def refit(weights: Array) -> Array:
        fit = sm.WLS(y, x, weights).fit(cov_type="HC0")
        return np.array(fit.tvalues * fit.bse)

    time_replicates("statsmodels", refit, w)


def cv_plus(x: Array, y: Array, folds: Array) -> None:
    """Trains on the first half of the rows, in the given folds, and bounds the second half."""
    half = len(y) // 2

    def bands() -> Array:
        model = CrossConformalRegressor(
            LinearRegression(fit_intercept=False),
            confidence_level=0.9,
            method="plus",
            cv=PredefinedSplit(folds[:half].astype(int)),
        )
        bounds = model.fit_conformalize(x[:half], y[:half]).predict_interval(x[half:])[1]
        return np.array(bounds[:10, :, 0], dtype=float).ravel()

    time_once("MAPIE", bands)


def predict(x: Array, y: Array, _: Array) -> None:
    fit = sm.OLS(y, x).fit()

    def bounds() -> list[float]:
        new = fit.get_prediction(x)
        return [new.conf_int()[0, 0], new.conf_int(obs=True)[0, 0]]

    time_once("statsmodels", bounds)


def calibrate(x: Array, y: Array, _: Array) -> None:
    """Takes the first predictor as a model's predictions; the answer is the share of rows held."""
    guess = x[:, 1:2]
    identity = LinearRegression().fit(guess, guess[:, 0])

    def held() -> list[float]:
        model = SplitConformalRegressor(identity, confidence_level=0.95).conformalize(guess, y)
        lower, upper = model.predict_interval(guess)[1][:, :, 0].T
        return [float(np.mean((lower <= y) & (y <= upper)))]

    time_once("MAPIE", held)


def main() -> None:
    warnings.simplefilter("ignore")
    x, y, w = (np.fromfile(Path(sys.argv[2]) / name, "<f8") for name in "xyw")
    globals()[sys.argv[1]](x.reshape(-1, len(y)).T, y, w)


if __name__ == "__main__":
    main()
