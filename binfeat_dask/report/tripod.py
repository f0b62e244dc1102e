"""The appendix that says where each item of TRIPOD+AI (Collins et al. 2024) is met."""

from collections.abc import Iterable

from binfeat_dask.report.blocks import PageTable, Part, Text

# Each item's subject, and what is left to the authors even where a section supplies it.
_ITEMS = {
    "1": ("A title that names the model's purpose, population and outcome", ""),
    "2": ("The abstract", "Write it, with these figures"),
    "3a": ("The clinical need, and the models that exist", ""),
    "3b": ("For whom the model is meant, and who would use it", ""),
    "3c": ("Known inequalities in health", ""),
    "4": ("The study's aims", ""),
    "5a": ("Where the data came from, and whom it represents", ""),
    "5b": ("The dates of recruitment and follow-up", ""),
    "6a": ("The setting and its centres", ""),
    "6b": ("Who was eligible", "The criteria that applied before this file was made"),
    "6c": ("Treatments received", ""),
    "7": ("Cleaning and checking the data", "What was done before this file was made"),
    "8a": ("The outcome", "Its definition and time horizon, and how it was assessed"),
    "8b": ("Who judged the outcome", ""),
    "8c": ("Whether they were blinded", ""),
    "9a": ("The candidate predictors", "Why these were collected, and why any were dropped"),
    "9b": ("What each predictor is", "How and when each was measured"),
    "9c": ("Who judged the predictors", ""),
    "10": ("The sample size", "How the study's size was decided"),
    "11": ("Missing values, and rows left out", "Why values are missing"),
    "12a": ("How the rows were divided", ""),
    "12b": ("How predictors were coded and scaled", ""),
    "12c": ("The kinds of model, their tuning and internal validation", "Why these were tried"),
    "12d": ("How differences between centres were handled", ""),
    "12e": ("The measures and plots of performance", ""),
    "12f": ("How the model was updated", ""),
    "12g": ("How predictions were made for validation", ""),
    "13": ("How class imbalance was handled, and recalibration", ""),
    "14": ("What was done about fairness", "Why these subgroups"),
    "15": ("The model's output and its cut-off", "The clinical reason for the cut-off"),
    "16": ("How validation data differ from development data", "Differences in setting and definitions"),
    "17": ("Ethical approval and consent", ""),
    "18a": ("Funding", ""),
    "18b": ("Competing interests", ""),
    "18c": ("The protocol", ""),
    "18d": ("Registration", ""),
    "18e": ("Access to the data", ""),
    "18f": ("Access to the code", ""),
    "19": ("The part that patients and the public played", ""),
    "20a": ("The flow of participants", "The length of follow-up"),
    "20b": ("Their characteristics and missing values", "Key dates and treatments"),
    "20c": ("Validation rows beside development rows", ""),
    "21": ("Participants and events in each analysis", ""),
    "22": (
        "The model in full, so that others can use it",
        "If you report a model other than this equation, publish its exported file",
    ),
    "23a": ("Performance with intervals, also in subgroups", ""),
    "23b": ("Performance in each centre", ""),
    "24": ("The results of updating the model", ""),
    "25": ("What the results mean", ""),
    "26": ("The study's limitations", ""),
    "27a": ("What to do in practice when inputs are poor or missing", ""),
    "27b": ("What a user must know and do", ""),
    "27c": ("The next steps", ""),
}
# What to do where no section supplies the item.
_OTHERWISE = {
    **dict.fromkeys(["12d", "23b"], "With several centres, run with --groups COL --folds each"),
    **dict.fromkeys(["16", "20c"], "With validation data, run with --holdout"),
    **dict.fromkeys(["12f", "24"], "Does not apply unless you update the model"),
    "14": "Add --subgroup to report the performance in each group",
    "18f": "Publish your command or job file",
    "22": "Publish the file of binfeat export, or the equation of binfeat panel",
}


def tripod_part(parts: Iterable[Part]) -> Part:
    where: dict[str, dict[str, None]] = {item: {} for item in _ITEMS}
    for part in parts:
        for item in part.tripod:
            where[item][part.title] = None
    rows = [
        [item, subject, "; ".join(where[item]), rest]
        if where[item]
        else [item, subject, "Authors to supply", _OTHERWISE.get(item, "")]
        for item, (subject, rest) in _ITEMS.items()
    ]
    said = (
        "Where this report supplies each item of TRIPOD+AI (Collins et al. 2024, BMJ 385: e078378). The "
        "items are paraphrased. A journal will want the official checklist, filled in with your manuscript's "
        "pages."
    )
    header = ["Item", "Subject", "Where in this report", "What the authors must add"]
    table = PageTable("tripod", "", header, [False] * 4, rows, is_fixed=True)
    return Part("Appendix: TRIPOD+AI", [Text([said]), table])
