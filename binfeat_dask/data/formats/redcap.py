"""REDCap's exports, raw or labelled: its own fields, and records that are spread over events."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from binfeat_dask.data.conditions import Condition
from binfeat_dask.data.levels import read_levels, texts_of
from binfeat_dask.data.spec import DataSpec
from binfeat_dask.data.table import Table
from binfeat_dask.data.targets import columns_of, items_of, usual_targets
from binfeat_dask.data.wording import some
from binfeat_dask.errors import InputError

REDCAP_FIELD = "REDCap's own field"
_EVENTS = ("redcap_event_name", "Event Name", "redcap_repeat_instrument", "Repeat Instrument")
_INSTANCES = ("redcap_repeat_instance", "Repeat Instance")
_SIGN = re.compile(r"redcap_\w+|\w+___\w+|.* \(choice=.*\)|record_id|Complete\?")
_STATUS = re.compile(r"\w+_complete|Complete\?(?:\.\d+)?")
_STATUSES = {"0", "1", "2", "Incomplete", "Unverified", "Complete"}
_ARM = re.compile(r"_arm_\d+$| \(Arm \d+.*\)$")


def tidy_redcap(table: Table, spec: DataSpec) -> Table:
    """Any other table is returned as it is."""
    endings = (name for name in table.names if "omplete" in name and _STATUS.fullmatch(name))
    statuses = {name: set(read_levels(table.cells(name), "never").names) for name in endings}
    statuses = {name: found for name, found in statuses.items() if found <= _STATUSES}
    events = [name for name in _EVENTS if name in table.positions]
    # Elsewhere, a course_complete of 0 or 1 is a predictor.
    if not (statuses or events) or not (
        any(map(_SIGN.fullmatch, table.names)) or any("2" in found for found in statuses.values())
    ):
        return table
    own = [*statuses, *events, *(name for name in _INSTANCES if name in table.positions)]
    table = replace(table, set_aside=dict.fromkeys(own, REDCAP_FIELD))
    return _by_record(replace(table, subject=table.names[0]), events, spec) if events else table


def _by_record(table: Table, event_columns: list[str], spec: DataSpec) -> Table:
    """What a record has at one event only holds for its later rows, and its outcome for all its rows."""
    records = read_levels(table.cells(table.names[0]), "never")
    if len(records.names) == len(table) or records.codes.min() < 0:
        return table
    texts = [texts_of(table.cells(name)) for name in event_columns]
    events = np.array([_ARM.sub("", " ".join(parts).strip()) for parts in zip(*texts, strict=True)])
    named = items_of(spec.target or "") if spec.one_hot else [spec.target] if spec.target else []
    targets = columns_of(named, table.positions) if named else usual_targets(table.names)
    target = next(iter(targets), "")
    bits, others, repeated, rows = table.bits.copy(), dict(table.others), [], np.arange(len(table))
    # For each column of one event, where that event comes.
    times, order = {}, list(pd.unique(events))
    for at, name in enumerate(table.names):
        if not at or name in table.set_aside or not len(filled := np.flatnonzero(table.cells(name).notna())):
            continue
        if len(set(events[filled])) > 1 or len(set(records.codes[filled])) < len(filled):
            repeated.append(name)
            continue
        times[name] = order.index(events[filled[0]])
        row_of = np.full(len(records.names), -1)
        row_of[records.codes[filled]] = filled
        source = row_of[records.codes]
        source = np.where((source < 0) | ((source > rows) & (name not in targets)), rows, source)
        bits[:, at] = bits[source, at]
        if at in others:
            others[at] = others[at].iloc[source].reset_index(drop=True)
    table, listed = replace(table, bits=bits, others=others), some(filter(None, order), 5)
    picks_event = any(
        (test := Condition.parse(text)) and test.column in table.set_aside for text in spec.where
    )
    if not (repeated or picks_event):
        notice = f"Its events ({listed}) are joined into a row for each record."
        last_rows = rows[-1] - np.unique(records.codes[::-1], return_index=True)[1]
        late = [
            name for name, time in times.items() if 0 < times.get(target, 0) <= time and name not in targets
        ]
        set_aside = {**table.set_aside, **dict.fromkeys(late, "recorded with or after the outcome")}
        return replace(table.take(np.sort(last_rows)), set_aside=set_aside, notices=(*table.notices, notice))
    if not picks_event and target in table.positions and target not in repeated:
        raise InputError(
            f"each record has one {target!r}, but several values of {some(repeated)}, at events {listed}. "
            f"Pick the one to predict from, as in --where '{event_columns[0]}={texts[0][0] or 'NA'}'."
        )
    notice = (
        f"A value that a record has at only one of its events ({listed}) is also used for that record's "
        "later rows."
    )
    return replace(table, notices=(*table.notices, notice))
