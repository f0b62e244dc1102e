"""Run by AutoGluon's own Python: time_autogluon.py TRAIN NEW FOLDER

Five-fold bags of its boosted trees, forests and linear model, and its weighted ensemble, with no time limit.
It saves the risks in FOLDER, and prints the processor's seconds. Those leave out the imports.
"""

import os
import sys
from importlib import import_module

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor

MODELS = {"GBM": [{}, {"extra_trees": True}], "CAT": {}, "XGB": {}, "RF": {}, "XT": {}, "LR": {}}

train, new, folder = sys.argv[1:]
for library in ("catboost", "lightgbm", "xgboost"):
    import_module(library)
started = sum(os.times()[:4])
predictor = TabularPredictor("target", eval_metric="log_loss", path=f"{folder}/models", verbosity=0)
predictor.fit(
    pd.read_parquet(train),
    hyperparameters=MODELS,
    num_bag_folds=5,
    num_cpus=1,
    ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
)
np.save(f"{folder}/risks.npy", predictor.predict_proba(pd.read_parquet(new))[1].to_numpy())
print(sum(os.times()[:4]) - started)
