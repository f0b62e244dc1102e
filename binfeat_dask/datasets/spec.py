"""What a job says about one dataset."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict


class DataSpec(BaseModel):
    """Where a dataset is and how to read it. With no `path` it is built in, or came from Python."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    path: Path | None = None
    target: str | None = None
    positive: str | None = None
    drop: list[str] = []
    folds: int | None = None

    def relative_to(self, folder: Path) -> "DataSpec":
        """The same dataset with its files' names taken from `folder`."""
        return self.model_copy(update={"path": self.path and folder / self.path})
