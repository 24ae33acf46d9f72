"""A model whose every name is an attack on its report."""

import numpy as np
import pandas as pd

from bettertrees import BudgetClassifier
from synthetic import draw_labels

SCRIPT = "<script>document.title='run'</script>"
IMAGE = "\"'><img src=x onerror=document.title='run'>"
CLOSER = "</svg></td></table></title></style><!-- &amp; $x$ " + "long" * 60


def hostile_report():
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {SCRIPT: random.normal(size=800), CLOSER: random.choice([IMAGE, "a\nb\u202e", CLOSER], 800)}
    )
    y = np.array([IMAGE, SCRIPT])[draw_labels(2 * X[SCRIPT] + 2 * (X[CLOSER] == IMAGE), random)]
    model = BudgetClassifier(4, monotone={SCRIPT: 1}).fit(X, y)
    model.add_stump(SCRIPT, 2.0, 0.0, -5.0)
    stability = model.stability(X, y, n_boot=3, refit="search")
    return model.report(X, y, X_new=X[X[SCRIPT] > 0], stability=stability, title=SCRIPT)
