"""Soft labels from a larger model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import cross_val_predict

from bettertrees._splitting import split_rows
from bettertrees.input import settings
from bettertrees.input.labels import as_labels, two_classes
from bettertrees.trees import SurrogateRandomForestClassifier


def crossfit_teacher(
    X: object, y: object, teacher: Any = None, *, cv: Any = 5, random_state: Any = None
) -> NDArray[np.float64]:
    """Each row's probability of the second class, from a teacher that has not seen the row.

    Pass the result to a sum's ``fit`` as ``y_soft``. Such labels are less noisy than the search assumes,
    which a ``sample_weight`` of about 4 makes up for.

    Parameters
    ----------
    teacher : classifier, optional
        By default a random forest.
    cv : int or splitter, default=5
        A number of shuffled, stratified folds, or anything that ``cross_val_predict`` takes.
    """
    _, positive = two_classes(as_labels(y))
    seed = settings.seed(random_state)
    if teacher is None:
        teacher = SurrogateRandomForestClassifier(
            min_samples_leaf=5, max_features=0.3, max_surrogates=0, random_state=seed
        )
    folds = split_rows(cv, positive, seed, X=X)
    shares = cross_val_predict(teacher, X, positive.astype(int), cv=folds, method="predict_proba")
    return np.asarray(shares[:, 1], np.float64)
