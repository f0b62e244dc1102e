"""Whether workers have the binfeat and the libraries that the client has."""

from distributed import Client

from binfeat_dask.experiment.identity import versions


def version_complaint(client: Client) -> str | None:
    """Names each worker that has another version, or none."""

    # Being nested, it is sent whole, and so runs where our package is absent or older.
    def find(names: list[str]) -> dict[str, str]:
        from importlib.metadata import version

        try:
            found = {"binfeat": __import__("binfeat_dask").__version__}
            return found | {name: version(name) for name in names if name not in found}
        except ImportError:
            return {}

    # A worker that leaves meanwhile gives no answer, and needs none.
    ours, odd, needed = versions(), [], dict[str, str]()
    for address, theirs in client.run(find, list(ours), on_error="ignore").items():
        differing = [name for name in ours if theirs[name] != ours[name]] if theirs else ["binfeat"]
        odd += [
            f"worker {address} has " + (f"{name} {theirs[name]}" if theirs else "no binfeat")
            for name in differing
        ]
        needed |= {name: f"{name} {ours[name]}" for name in differing}
    return f"{'; '.join(odd)}. Install {', '.join(needed.values())} there, as here" if odd else None
