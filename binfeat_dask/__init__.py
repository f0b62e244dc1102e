"""Leak-free grids of feature extractors, oversamplers and classifiers, run on Dask."""

__version__ = "0.1.0"
