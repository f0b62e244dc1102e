"""The command that runs a stored job again, for an error to suggest."""

import shlex
from typing import Any

from binfeat_dask.experiment.job import AXES
from binfeat_dask.store.jobs import stored_job
from binfeat_dask.store.reader import Reader

_GRID_OPTIONS = (*AXES, "folds", "repeats", "seed", "grid", "controls", "gaps", "ensemble", "by", "cutoff")


def rerun_command(reader: Reader, name: str) -> str:
    """That runs the dataset's latest job again, into another folder."""
    job = reader.manifest.jobs(name)[0]
    data = stored_job(reader, name)[0].datasets[name].model_dump(mode="json", exclude_defaults=True)
    words = ["binfeat", "run", data.pop("path", name)]
    for key, value in (
        {key: job[key] for key in _GRID_OPTIONS if job.get(key) or job.get(key) is False} | data
    ).items():
        flag = key.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{'no-' * (not value)}{flag}")
        elif key in AXES and not isinstance(value, str):
            axis = AXES.index(key)
            words += [
                f"--{flag}",
                ",".join(dict.fromkeys(each[axis] for each in reader.manifest.datasets[name].pipelines)),
            ]
        elif (key, value) != ("repeats", 1):
            words += [f"--{flag}", _written(value)]
    return shlex.join([*words, "--out", f"{reader.folder}-2"])


def _written(value: Any) -> str:
    items = [f"{key}={item}" for key, item in value.items()] if isinstance(value, dict) else value
    return (
        ",".join(f'"{item}"' if "," in item else item for item in items)
        if isinstance(items, list)
        else str(items)
    )
