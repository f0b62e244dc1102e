"""The libraries that few users need, and that a plain install leaves out."""

from importlib.util import find_spec

from binfeat_dask.errors import InputError

# By the module that each brings.
EXTRAS = {"rdkit": "molecules", "dask_jobqueue": "queue", "cryptography": "queue", "umap": "umap"}


def require_extra(module: str, user: str) -> None:
    if find_spec(module) is None:
        raise InputError(
            f"{user} needs the library {module}, which a plain install leaves out. "
            f'Add it with: pip install "binfeat-dask[{EXTRAS[module]}]"'
        )
