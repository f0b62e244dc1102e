"""A pipeline hands UMAP the labels, which would make it another method. Caching needs an importable class."""

from umap import UMAP


class UnlabelledUMAP(UMAP):
    def fit(self, X, y=None, *options, **named):
        return super().fit(X, None, *options, **named)
