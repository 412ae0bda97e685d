"""The models that can be trained. Ours are saved as text, and never as a pickle."""

import json
from collections.abc import Mapping
from copy import deepcopy
from typing import Any, Protocol

import numpy as np

from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

# Rows are handed over in pieces of this many, so that no copy of all of them is made.
_PIECE = 50_000


def pieces(rows: int) -> list[slice]:
    return [slice(first, first + _PIECE) for first in range(0, rows, _PIECE)]


class Model(Protocol):
    # It is given each day's ranks, centred on 0 and with 0 for a null. Otherwise it gets the values as they are.
    takes_ranks: bool

    def fit(self, features: np.ndarray, labels: np.ndarray) -> str | None:
        """Returns the trained model as text, if it can be saved."""

    def load(self, text: str) -> None: ...

    def predict(self, features: np.ndarray) -> np.ndarray: ...

    def importance(self) -> np.ndarray | None: ...


def _settings(name: str, defaults: dict[str, float], chosen: Mapping[str, float]) -> dict[str, float]:
    unknown = set(chosen) - set(defaults)
    if unknown:
        raise StockAssetsError(
            Message(
                "{name} has no setting {unknown} here. It takes {defaults}.",
                name=name,
                unknown=min(unknown),
                defaults=", ".join(defaults),
            )
        )
    wrong = [key for key, value in chosen.items() if isinstance(defaults[key], int) and value % 1]
    if wrong:
        raise StockAssetsError(Message("The setting {wrong} must be a whole number.", wrong=wrong[0]))
    return {key: type(value)(chosen.get(key, value)) for key, value in defaults.items()}


class Ridge:
    takes_ranks = True

    def __init__(self, settings: Mapping[str, float]) -> None:
        self._penalty = _settings("ridge", {"alpha": 0.01}, settings)["alpha"]
        if self._penalty <= 0:
            raise StockAssetsError(Message("The setting alpha must be above 0."))

    def fit(self, features: np.ndarray, labels: np.ndarray) -> str:
        """Minimises the mean squared error, plus alpha times the sum of the squared weights."""
        means = features.mean(axis=0, dtype=np.float64)
        moments = np.zeros((features.shape[1], features.shape[1] + 1))
        for piece in pieces(len(labels)):
            centred = features[piece] - means
            moments += centred.T @ np.column_stack([centred, labels[piece]]) / len(labels)
        # The last digits depend on the number of threads, so they are left off.
        weights = np.linalg.solve(moments[:, :-1] + self._penalty * np.eye(len(means)), moments[:, -1]).round(10)
        return json.dumps({"weights": weights.tolist(), "intercept": round(labels.mean() - means @ weights, 10)})

    def load(self, text: str) -> None:
        saved = json.loads(text)
        self._weights = np.array(saved["weights"])
        self._intercept = saved["intercept"]

    def predict(self, features: np.ndarray) -> np.ndarray:
        # Unlike BLAS, this gives a row the same bits whichever rows come with it.
        return np.asarray((features * self._weights).sum(axis=1) + self._intercept)

    def importance(self) -> np.ndarray:
        return np.abs(self._weights)


class LightGBM:
    takes_ranks = False
    DEFAULTS = {
        **{"num_iterations": 200, "learning_rate": 0.05, "num_leaves": 63, "max_depth": -1, "min_data_in_leaf": 200},
        **{"feature_fraction": 0.7, "bagging_fraction": 1.0, "bagging_freq": 0, "max_bin": 63},
        **{"lambda_l1": 0.0, "lambda_l2": 100.0, "seed": 0},
    }

    def __init__(self, settings: Mapping[str, float]) -> None:
        try:
            import lightgbm
        except (ImportError, OSError) as error:
            raise StockAssetsError(
                Message(
                    'LightGBM cannot be loaded ({error}). In the project\'s folder, run: pip install ".[models]"',
                    error=error,
                )
            ) from None
        self._library = lightgbm
        self._settings = _settings("lightgbm", self.DEFAULTS, settings)

    def fit(self, features: np.ndarray, labels: np.ndarray) -> str:
        fixed = {"objective": "regression", "deterministic": True, "force_col_wise": True, "verbose": -1}
        try:
            return self._library.train(
                self._settings | fixed, self._library.Dataset(features, labels)
            ).model_to_string()
        except (self._library.basic.LightGBMError, ValueError) as error:
            raise StockAssetsError(Message("LightGBM could not train: {error}", error=str(error).strip())) from None

    def load(self, text: str) -> None:
        self._booster = self._library.Booster(model_str=text)

    def predict(self, features: np.ndarray) -> np.ndarray:
        return np.asarray(self._booster.predict(features))

    def importance(self) -> np.ndarray:
        return np.asarray(self._booster.feature_importance("gain"))


class Estimator:
    """Wraps the user's own object. Each fold fits a fresh copy, so that nothing of a later one can reach it."""

    takes_ranks = True

    def __init__(self, estimator: Any) -> None:
        if isinstance(estimator, type) or not all(
            callable(getattr(estimator, name, None)) for name in ("fit", "predict")
        ):
            raise StockAssetsError(
                Message(
                    "The model must be ridge, lightgbm or, from Python, an object with `fit` and `predict`. Such an "
                    "object is not saved, so its result cannot be run again."
                )
            )
        self._given = estimator

    def fit(self, features: np.ndarray, labels: np.ndarray) -> None:
        self._fitted = deepcopy(self._given)
        self._fitted.fit(features, labels)

    def load(self, text: str) -> None:
        raise StockAssetsError(Message("A model of your own is never saved."))

    def predict(self, features: np.ndarray) -> np.ndarray:
        predicted = np.asarray(self._fitted.predict(features), float).ravel()
        if predicted.size != len(features):
            raise StockAssetsError(
                Message(
                    "The model gave {size:,} predictions for {count:,} rows.", size=predicted.size, count=len(features)
                )
            )
        return predicted

    def importance(self) -> np.ndarray | None:
        importances = getattr(self._fitted, "feature_importances_", getattr(self._fitted, "coef_", None))
        return None if importances is None else np.abs(np.ravel(importances))


def model_named(name: str, settings: Mapping[str, float], estimator: Any) -> Model:
    if name == "own" and settings:
        raise StockAssetsError(Message("`params` is for ridge and lightgbm. Set up your own model before you give it."))
    if name == "own":
        return Estimator(estimator)
    return Ridge(settings) if name == "ridge" else LightGBM(settings)
