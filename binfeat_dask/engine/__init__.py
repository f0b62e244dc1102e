"""Clusters, task graphs and bounded submission: the only code that imports Dask."""
