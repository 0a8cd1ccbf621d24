"""One run whose training and validation were logged apart, as Keras does: two files, or two folders."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from antehoc.inputs.training.choice import HELD_OUT, SPLITS, TRAINING
from antehoc.inputs.training.logs.log import Log
from antehoc.inputs.training.series import Points
from antehoc.metrics.words import words

_MAYBE_HELD_OUT = re.compile("|".join(HELD_OUT))


def split_entries(folder: Path, names: Collection[str]) -> list[str]:
    """The files and folders of events that are named for a split, if there is more than one split."""
    if len(names) < 2 or not _MAYBE_HELD_OUT.search("/".join(names).lower()):
        return []
    said = {name: splits for name in names if (splits := words(name) & SPLITS)}
    if not any(splits & TRAINING for splits in said.values()):
        return []
    return [name for name in said if _is_leaf(folder / name)]


def joined(splits: dict[str, list[Log]], folder: str) -> Iterator[Log]:
    """Join logs whose names differ only in the split, unless the training one is a whole run."""
    runs: dict[frozenset[str], dict[str, Log]] = {}
    for entry, logs in splits.items():
        stem = entry.rsplit(".", 1)[0]
        parts = runs.setdefault(frozenset(words(stem) - SPLITS), {})
        if len(logs) == 1 and logs[0].metrics and stem not in parts:
            parts[stem] = logs[0]
        else:
            yield from logs
    for shared, parts in runs.items():
        training = {m for stem, log in parts.items() if words(stem) & TRAINING for m in log.metrics}
        held_out = {m for stem, log in parts.items() if not words(stem) & TRAINING for m in log.metrics}
        is_pair = training & held_out or (training and any(words(metric) & HELD_OUT for metric in held_out))
        if is_pair and not any(words(metric) & HELD_OUT for metric in training):
            yield _join(parts, "/".join(filter(None, [folder, "_".join(sorted(shared - {"loss"}))])))
        else:
            yield from parts.values()


def _is_leaf(path: Path) -> bool:
    """A file, or a folder of event files. Keras's profiler adds `plugins`."""
    return not path.is_dir() or all(
        "tfevents" in entry.name or entry.name == "plugins" for entry in path.iterdir()
    )


def _join(parts: dict[str, Log], name: str) -> Log:
    homes = {
        _joint_name(stem, metric): (log, metric) for stem, log in parts.items() for metric in log.metrics
    }

    def load(metric: str) -> Points:
        log, own_name = homes[metric]
        return log.load(own_name)

    notes = tuple(note for log in parts.values() for note in log.notes)
    return replace(next(iter(parts.values())), name=name, metrics=list(homes), load=load, notes=notes)


def _joint_name(stem: str, metric: str) -> str:
    splits = words(stem) & SPLITS
    return metric if splits <= words(metric) else f"{'_'.join(sorted(splits))}/{metric}"
