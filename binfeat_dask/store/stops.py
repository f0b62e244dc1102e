"""What a manifest records of a race: who ran in it, and who was stopped."""

from collections.abc import Container
from typing import Self

from pydantic import BaseModel


class Stop(BaseModel):
    pipeline: tuple[str, ...]
    # The round's number, and what the pipeline had been run on by then.
    round: int
    after: str
    # In the race's metric, on the same rows.
    score: float | None
    leader_score: float

    @property
    def behind(self) -> float:
        return float("inf") if self.score is None else abs(self.leader_score - self.score)


class Race(BaseModel):
    by: str
    # Those that could have been stopped. The ones that were not are no fair sample of them.
    entrants: tuple[tuple[str, ...], ...]
    stops: list[Stop]

    @property
    def stopped(self) -> dict[tuple[str, ...], Stop]:
        return {stop.pipeline: stop for stop in self.stops}

    @property
    def running(self) -> set[tuple[str, ...]]:
        return {*self.entrants} - self.stopped.keys()

    def without(self, pipelines: Container[tuple[str, ...]]) -> Self:
        return self.model_copy(update={"stops": [one for one in self.stops if one.pipeline not in pipelines]})
