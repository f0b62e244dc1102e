"""The few lines that end a run: what to expect, from which model, and whether the studies' methods helped."""

from collections import Counter
from typing import NamedTuple

from binfeat_dask.analysis.names import pipeline_name, steps_in_words
from binfeat_dask.analysis.verdict import Verdict
from binfeat_dask.analysis.verdict_figures import sign_of
from binfeat_dask.data.wording import count
from binfeat_dask.methods.registry import NONE
from binfeat_dask.metrics.definitions import in_words
from binfeat_dask.model.ensemble import ENSEMBLE
from binfeat_dask.store.reader import Reader
from binfeat_dask.text import first_few
from binfeat_dask.workflows.validating import Validated, validation_sentences

_EXPECT, _MODEL, _HELPED = "What to expect:", "From which model:", "Did extraction or oversampling help?"
_MOST_NAMED = 5


class Conclusion(NamedTuple):
    verdict: Verdict
    validated: Validated
    # All that makes the expected score unsafe.
    warnings: list[str]
    # The three answers, or else why there is no winner.
    answers: list[str]

    @property
    def sentences(self) -> list[str]:
        """All that is said of the dataset in detail."""
        return self.validated.alarms + self.verdict.sentences + self.validated.remarks


def conclude(verdict: Verdict, reader: Reader) -> Conclusion:
    validated, stored = validation_sentences(verdict, reader), reader.manifest.datasets[verdict.dataset]
    warnings = [*validated.alarms, *verdict.doubts, *stored.warnings, *verdict.cautions, *validated.cautions]
    if verdict.winner is None:
        return Conclusion(verdict, validated, warnings, verdict.sentences[:1])
    if verdict.n_incomplete and not verdict.named:
        warnings.append(
            f"{verdict.n_incomplete:,} of the {verdict.n_pipelines:,} pipelines failed or have not finished, "
            "so the winner may change."
        )
    answers = [
        " ".join([_EXPECT, _expected(verdict), *_at_cutoff(verdict, stored.positive), *validated.on_holdout]),
        f"{_MODEL} {_model(verdict, verdict.winner, reader)}",
        f"{_HELPED} {'. '.join(_of_steps(verdict))}",
    ]
    return Conclusion(verdict, validated, warnings, answers)


def in_short(conclusions: list[Conclusion]) -> list[str]:
    """Of several datasets it is no longer than of one, and points to their table of winners."""
    if len(conclusions) == 1:
        return [f"Warning: {warning}" for warning in conclusions[0].warnings] + conclusions[0].answers
    verdicts = [one.verdict for one in conclusions if one.verdict.winner]
    said = []
    if unsafe := [one.verdict.dataset for one in conclusions if one.warnings]:
        said.append(
            f"Warning: for {first_few(unsafe, _MOST_NAMED)}, read the warnings before you rely on the "
            "figures."
        )
    if lacking := [one.verdict.dataset for one in conclusions if not one.verdict.winner]:
        said.append(f"There is no winner for {first_few(lacking, _MOST_NAMED)}.")
    if not verdicts:
        return said
    if scores := sorted((one.corrected.value, one.dataset) for one in verdicts if one.corrected):
        ends = " to ".join(
            f"{score:.3f} for {name}" for score, name in dict.fromkeys([scores[0], scores[-1]])
        )
        said.append(
            f"{_EXPECT} {in_words(verdicts[0].by)} {ends}. The table above gives each one, under 'corrected'."
        )
    answers = Counter(_of_steps(one)[0].lower() for one in verdicts)
    helped = "; ".join(f"{answer} for {n:,} of {len(verdicts):,}" for answer, n in answers.most_common())
    return [
        *said,
        f"{_MODEL} each has its own winner, named in that table.",
        f"{_HELPED} {helped.capitalize()}.",
    ]


def _expected(verdict: Verdict) -> str:
    metric = in_words(verdict.by)
    if verdict.corrected is None:
        return (
            f"unknown. Its cross-validated {metric} is {verdict.score:.3f}, but that could not be corrected "
            "for the luck of being chosen."
        )
    scale = " Guessing gives 0.5, and 1 is perfect." * (verdict.by == "roc_auc")
    named = ", if you named this model before you saw the ranking" * bool(verdict.named)
    scale += " Lower is better." * (sign_of(verdict.by.split("+")) < 0)
    return f"{metric} {verdict.expectation}{named}.{scale}"


def _at_cutoff(verdict: Verdict, positive: str | None) -> list[str]:
    if not (verdict.sensitivity and verdict.specificity):
        return []
    return [
        f"In cross-validation it found {verdict.sensitivity.value:.0%} of the cases (class {positive}), and "
        f"wrongly flagged {1 - verdict.specificity.value:.0%} of the non-cases."
    ]


def _model(verdict: Verdict, winner: tuple[str, ...], reader: Reader) -> str:
    if winner == ENSEMBLE:
        return (
            f"the ensemble, a weighted average of the risks from {count(len(verdict.members), 'pipeline')}."
        )
    is_chosen = verdict.n_ranked > 1 and not verdict.named
    among = f", the best of {verdict.n_ranked:,} pipelines" * is_chosen
    return f"{steps_in_words(reader.manifest, winner)}{among}. Its name is {pipeline_name(winner)}."


def _of_steps(verdict: Verdict) -> tuple[str, str]:
    """Whether extraction or oversampling helped, in a word or two, and the grounds."""
    assert verdict.winner
    if verdict.are_all_steps_stopped:
        return "No", "Every pipeline that used them fell clearly behind, and was stopped early."
    if not verdict.n_ranked_with_steps:
        return "Not tested", "No ranked pipeline uses either. The default --grid tries both."
    if verdict.control is None:
        return "Not tested", "No classifier was ranked without them. To compare, run the job with --controls."
    if verdict.is_plain_best:
        return "No", "No extractor or oversampler improved on this classifier alone."
    rival = verdict.without_steps or (verdict.control if verdict.winner[:2] != (NONE, NONE) else None)
    if rival is None:
        return "Not tested", "binfeat compare tests each method."
    if rival.outcome is None or (change := rival.differences[verdict.by]) is None:
        return "Unknown", "There are too few cases or groups to tell."
    grounds = (
        f"Compared with using neither, they change the {in_words(verdict.by)} by {change.value:+.3f} "
        f"(95% interval {change.low:+.3f} to {change.high:+.3f})."
    )
    if rival is verdict.control and rival.outcome == "better" and not verdict.has_strong_controls:
        grounds += " A classifier that allows for a rare class may do as well alone: try --controls."
    return {"better": "Yes", "worse": "No"}.get(rival.outcome, "No clear gain"), grounds
