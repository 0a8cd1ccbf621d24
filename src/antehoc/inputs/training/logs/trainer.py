"""Hugging Face's `trainer_state.json`, of which every checkpoint holds a copy as it stood then."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from antehoc.errors import InputError
from antehoc.inputs.tables import read_json
from antehoc.inputs.training.logs.log import Folder, Log, LogReader
from antehoc.inputs.training.logs.tables import record_logs

_STATE = "trainer_state.json"
_CHECKPOINT = re.compile(r"checkpoint-\d+")


def _claims(folder: Folder, names: Collection[str]) -> list[str]:
    return [
        name
        for name in names
        if name == _STATE or (_CHECKPOINT.fullmatch(name) and (folder.path / name / _STATE).is_file())
    ]


def _read(folder: Folder, names: Collection[str]) -> Iterator[Log]:
    """A history that another carries on is an earlier copy. One that none does is a run of its own."""
    runs: dict[bytes, tuple[str, list[Any]]] = {}
    for name in sorted(names, key=lambda name: (name != _STATE, -len(name), name)):
        file = name if name == _STATE else f"{name}/{_STATE}"
        history = _history(folder.path / file)
        training = takewhile(lambda record: "train_runtime" not in record, history)
        text = b"".join(map(to_json, training))
        if not any(other.startswith(text) for other in runs):
            runs = {other: run for other, run in runs.items() if not text.startswith(other)}
            runs[text] = file, history
    for file, history in runs.values():
        for log in record_logs(folder.path / file, history, folder.name_of(file)):
            yield replace(log, format="trainer")


def _history(path: Path) -> list[Any]:
    state = read_json(path)
    history = state.get("log_history") if isinstance(state, dict) else None
    if not isinstance(history, list) or not all(isinstance(record, dict) for record in history):
        raise InputError(f'{path}: it has no "log_history"; copy it again')
    return history


READER = LogReader(_claims, _read)
