"""Other libraries' models of a given size, on one thread."""

from importlib.util import find_spec

import lightgbm
import numpy as np
import xgboost
from sklearn import ensemble, tree
from sklearn.model_selection import GridSearchCV

# At their default rates, so few trees would barely leave the base. The rate does not change the time.
RATE = 0.5
MOST_HGB_LEVELS = 255


def boosters(cuts, *, leaves=5, outputs=1, rate=RATE, bins=255, kind="Classifier"):
    """LightGBM, XGBoost and HistGradientBoosting with up to `cuts` cuts, but at least one round."""
    rounds = max(1, cuts // ((leaves - 1) * outputs))
    same = {"n_estimators": rounds, "learning_rate": rate, "max_bin": bins, "n_jobs": 1}
    return {
        "LightGBM": getattr(lightgbm, f"LGBM{kind}")(**same, num_leaves=leaves, verbose=-1),
        "XGBoost": getattr(xgboost, f"XGB{kind}")(
            **same, max_leaves=leaves, max_depth=0, grow_policy="lossguide", enable_categorical=True
        ),
        "HGB": getattr(ensemble, f"HistGradientBoosting{kind}")(
            max_iter=rounds, max_leaf_nodes=leaves, learning_rate=rate, max_bins=bins, early_stopping=False
        ),
    }


def able(models, X):
    """Without HistGradientBoosting, where a column of `X` has more levels than it takes."""
    text = hasattr(X, "select_dtypes") and (X.select_dtypes("category").nunique() > MOST_HGB_LEVELS).any()
    return {name: model for name, model in models.items() if not (text and name == "HGB")}


class Coded:
    """Gives a model that refuses categories their codes, which is the least work that a user could add."""

    def __init__(self, model):
        self.model = model

    def fit(self, X, y, **weights):
        self.model.fit(self._coded(X), y, **weights)
        return self

    def predict(self, X):
        return self.model.predict(self._coded(X))

    def predict_proba(self, X):
        return self.model.predict_proba(self._coded(X))

    def _coded(self, X):
        if not hasattr(X, "select_dtypes"):
            return X
        return X.assign(**{name: X[name].cat.codes for name in X.select_dtypes("category")}).to_numpy()


def cart(kind="Classifier", **settings):
    return {"scikit-learn": Coded(getattr(tree, f"DecisionTree{kind}")(random_state=0, **settings))}


def one_tree(leaves):
    """A booster's single round is a tree grown on histograms."""
    return cart(max_leaf_nodes=leaves) | boosters(leaves - 1, leaves=leaves, rate=1)


def tuned_tree(leaves, folds):
    search = {"cv": folds, "scoring": "neg_log_loss"}
    exact = tree.DecisionTreeClassifier(min_samples_leaf=5, random_state=0)
    binned = boosters(1, rate=1)["LightGBM"].set_params(min_child_samples=5)
    return {
        "scikit-learn": Coded(GridSearchCV(exact, {"max_leaf_nodes": leaves}, **search)),
        "LightGBM": GridSearchCV(binned, {"num_leaves": leaves}, **search),
    }


def forests(trees, kind="Classifier"):
    """scikit-learn's forest, and oneDAL's if scikit-learn-intelex is installed."""
    homes = {"scikit-learn": ensemble}
    if find_spec("sklearnex"):
        import sklearnex.ensemble

        homes["oneDAL"] = sklearnex.ensemble
    settings = {"max_features": "sqrt", "n_jobs": 1, "random_state": 0}
    return {
        name: Coded(getattr(home, f"RandomForest{kind}")(trees, **settings)) for name, home in homes.items()
    }


class LightGBMCV:
    """LightGBM's own cross-validation, which bins once and scores every size in one run for each fold."""

    def __init__(self, cuts, folds):
        self.rounds, self.folds = cuts // 4, folds

    def fit(self, X, y, sample_weight=None):
        settings = {"objective": "binary", "num_leaves": 5, "eta": RATE, "num_threads": 1, "verbose": -1}
        table = lightgbm.Dataset(X, y, weight=sample_weight)
        losses = lightgbm.cv(settings, table, self.rounds, nfold=self.folds)["valid binary_logloss-mean"]
        self.booster = lightgbm.train(settings, table, int(np.argmin(losses)) + 1)
        return self

    def predict_proba(self, X):
        return self.booster.predict(X, num_threads=1)
