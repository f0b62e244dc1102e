"""Whether workers have the binfeat that the client has."""

from distributed import Client

import binfeat_dask


def version_complaint(client: Client) -> str | None:
    """Names each worker that has another version, or none."""

    # Being nested, it is sent whole, and so runs where our package is absent.
    def version() -> str:
        try:
            return f"binfeat {__import__('binfeat_dask').__version__}"
        except ImportError:
            return "no binfeat"

    # A worker that leaves meanwhile gives no answer, and needs none.
    found = client.run(version, on_error="ignore")
    odd = [f"worker {address} has {text}" for address, text in found.items() if text != version()]
    advice = f"Install binfeat {binfeat_dask.__version__} there, as it is here"
    return f"{'; '.join(odd)}. {advice}" if odd else None
