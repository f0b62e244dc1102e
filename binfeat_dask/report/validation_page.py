"""The report of `predict --target`: a model's validation on a new file."""

from pathlib import Path
from typing import Any

from binfeat_dask.analysis.model_validation import outcome_name
from binfeat_dask.errors import InputError
from binfeat_dask.report.answer import Answer, meaning, score_tiles, validation_tiles
from binfeat_dask.report.blocks import Part, Text
from binfeat_dask.report.canvas import FigureWriter
from binfeat_dask.report.methods_text import with_references
from binfeat_dask.report.page import Chapter
from binfeat_dask.report.page_file import write_page
from binfeat_dask.report.privacy import Redactor
from binfeat_dask.report.rows_part import characteristics_block
from binfeat_dask.report.validation_part import for_readers, validation_methods, validation_parts
from binfeat_dask.workflows.predict import Prediction


def write_validation(prediction: Prediction, path: str | Path, *, figures: str | Path | None = None) -> Path:
    """Write the tables and figures of a prediction that was given a `target`, as one HTML file."""
    if prediction.validation is None:
        raise InputError("no row has a label to measure against. Name their column with --target.")
    folder = Path(figures) if figures else None
    return write_page(Path(path), folder, lambda: _contents(prediction, folder))


def _contents(prediction: Prediction, folder: Path | None) -> dict[str, Any]:
    assert prediction.validation
    model, rows, title = prediction.model, prediction.rows, prediction.source
    book = model.codebook
    ids, harmless = frozenset(map(str, rows["id"])), Redactor.quoted([*book.columns])
    redactor = Redactor(ids, frozenset(), harmless, {}, book.may_be_of_patients)
    found = for_readers(prediction.validation, redactor, book.may_be_of_patients)
    n_left_out = len(rows) - found.n_rows
    flow = f"The model was tested on {found.n_rows:,} rows of {title}."
    if n_left_out:
        flow += f" Another {n_left_out:,} were left out, as the outcome or every predictor was missing."
    call, *notes = map(redactor.note, model.notes)
    about = f"The model is {'the ' * bool(model.blend)}{model.card.name}. {call}"
    answer = Answer(
        [*found.alarms, *model.card.doubts],
        f"External validation: predicting {book.with_description(found.outcome)}",
        flow,
        [*validation_tiles(found), *score_tiles([found], book)],
        *meaning(found, "patients" if book.may_be_of_patients else "samples"),
        [*map(redactor.message, prediction.warnings)],
        [*found.remarks, *notes],
    )
    parts = validation_parts([found], FigureWriter(Path(title).stem, folder, set()), about)
    if data := prediction.labelled:
        names = [outcome_name(book.target, label) for label in book.classes]
        table = characteristics_block(
            "The model's predictors in these rows", data, model.used, names, found.units_are_people
        )
        parts.insert(0, Part("Characteristics", [table]))
    paragraphs = {
        "Data": [flow],
        "Model": [about, "It was not refitted on these rows.", *notes],
        "Performance": validation_methods([found]),
    }
    if model.card.about:
        parts.append(Part("The model's card, from its development", [Text([*model.card.about], "list")]))
    methods = with_references(paragraphs, ())
    chapter = Chapter(title, answer, [part for part in parts if part.blocks])
    return {"title": title, "status": None, "opening": None, "chapters": [chapter], "closing": [methods]}
