"""The errors that users are meant to see, and help in wording them."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_CHOICES_SHOWN = 20


class InputError(ValueError):
    """A job, file or store cannot be used. The message gives the cause and the way out."""


class DataWarning(UserWarning):
    """New rows were read, but with a doubt that the command would print as a notice."""


class RunError(RuntimeError):
    """A run could not go on. What it had stored is whole, and running it again resumes."""

    def __str__(self) -> str:
        return f"{self.args[0]}. The stored cells are kept; run this again to go on."


def suggest(given: str, choices: Iterable[str]) -> str:
    """Name the valid choice nearest to a mistaken one, then the others.

    >>> suggest("smot", ["none", "smote"])
    "Did you mean 'smote'? The choices are: none, smote."
    """
    valid = list(choices)
    if not valid:
        return "There are none to choose from."
    by_folded = {choice.casefold(): choice for choice in valid}
    nearest = get_close_matches(given.casefold(), by_folded, n=1, cutoff=0.4)
    guess = f"Did you mean {by_folded[nearest[0]]!r}? " if nearest else ""
    hidden = len(valid) - _MOST_CHOICES_SHOWN
    more = f" and {hidden} more" if hidden > 0 else ""
    return f"{guess}The choices are: {', '.join(valid[:_MOST_CHOICES_SHOWN])}{more}."
