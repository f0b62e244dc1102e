"""Fits FasterRisk's card of eight items, saves its risks and prints the processor seconds of its search.

A number is cut at its quintiles, and a column's gaps are an item too.
"""

import sys
import time

import numpy as np
import pandas as pd
from fasterrisk.fasterrisk import RiskScoreClassifier, RiskScoreOptimizer

train, test = map(pd.read_parquet, sys.argv[1:3])
columns = pd.get_dummies(pd.concat([train, test]).drop(columns="target"), dtype=float).astype(float)
items = []
for _, column in columns.items():
    seen = column.iloc[: len(train)].dropna()
    cuts = {seen.min()} if seen.nunique() == 2 else set(seen.quantile([0.2, 0.4, 0.6, 0.8]))
    items += [*(column.fillna(seen.median()).to_numpy() > cut for cut in cuts), column.isna().to_numpy()]
X = np.array([item for item in items if item[: len(train)].std()], float).T

started = time.process_time()
search = RiskScoreOptimizer(X[: len(train)], 2 * train["target"].to_numpy() - 1, k=8)
search.optimize()
card = RiskScoreClassifier(*(part[0] for part in search.get_models()))
print(time.process_time() - started)
np.save(sys.argv[3], card.predict_prob(X[len(train) :]))
