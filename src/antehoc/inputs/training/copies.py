"""Telling the runs from the other logs: copies of a run, evaluations of one, and files that are no logs."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from antehoc.inputs.training.choice import VALIDATION, Wanted, is_training_loss
from antehoc.inputs.training.logs.log import Kind, Log
from antehoc.inputs.training.seeds import seed_in
from antehoc.inputs.training.series import Series, Skipped
from antehoc.metrics.words import words

_MAYBE_NO_LOG = (Kind.PLAIN_TABLE, Kind.OTHER)
_POINT_BYTES = 4


@dataclass(frozen=True, eq=False)
class Read:
    """A log with its wanted curves, or the reason why it has none."""

    log: Log
    series: Sequence[Series]
    problem: str
    named: bool
    """The user named this very file, so it is a run whatever it holds."""


def sift(reads: Sequence[Read], wanted: Wanted) -> tuple[list[Read], list[Skipped]]:
    """Part the runs from the rest. In doubt a log is a run, since leaving out a broken one could give GO."""
    judged = [read for read in reads if read.series]
    reasons = dict.fromkeys(_evaluations(reads, judged), "it only evaluates a trained model")
    states: dict[Read, str] = {}
    for copy, original in _copies([read for read in judged if read not in reasons]):
        reasons[copy] = "another log has the same curve"
        if copy.log.state and _digits(original).endswith(_digits(copy)) and original.log.state != "FAILED":
            states[original] = "FAILED" if states.get(original) == "FAILED" else copy.log.state
    if without_curve := [read for read in reads if not (read.series or read.named or read in reasons)]:
        usual_metrics = {metric for read in judged for metric in read.log.metrics}
        usual_files = {_pattern(read.log.name.rpartition("/")[2]) for read in judged}
        for read in without_curve:
            if not _should_have_curve(read.log, wanted, usual_metrics, usual_files):
                reason = "it is no training run" if read.log.metrics else read.problem
                reasons[read] = "" if read.log.kind in _MAYBE_NO_LOG else reason
    kept = [
        replace(read, log=replace(read.log, state=states[read])) if read in states else read
        for read in reads
        if read not in reasons
    ]
    return kept, [Skipped(read.log.name, reasons[read]) for read in reads if reasons.get(read)]


def _should_have_curve(log: Log, wanted: Wanted, usual_metrics: set[str], usual_files: set[str]) -> bool:
    if log.kind is Kind.UNREADABLE or log.unfinished or _pattern(log.name.rpartition("/")[2]) in usual_files:
        return True
    if log.kind in _MAYBE_NO_LOG:
        return False
    if not log.metrics:
        return log.state != "FINISHED"  # which a parent of nested runs is
    return any(wanted.is_of_kind(metric) or metric in usual_metrics for metric in log.metrics)


def _evaluations(reads: Sequence[Read], judged: Sequence[Read]) -> Iterator[Read]:
    """Logs of a closing `evaluate()` or `test()` that got a folder or a run of their own.

    Unlike the runs, they have no training loss. They hold a test loss alone, or one point that a run has too.
    """
    single = [read for read in reads if not read.named and all(len(one.values) == 1 for one in read.series)]
    untrained = [read for read in single if not _trains(read.log) and _is_sound(read.log)]
    trained = [read for read in judged if _trains(read.log)] if untrained else []
    if not trained:
        return
    seen = np.concatenate([_single(one)[1:] for read in trained for one in read.series])
    validated = all(words(one.metric) & VALIDATION for read in trained for one in read.series)
    for read in untrained:
        losses = [words(metric) for metric in read.log.metrics if "loss" in words(metric)]
        is_test = validated and bool(losses) and all("test" in said for said in losses)
        is_finite = all(np.isfinite(one.values[0]) for one in read.series)
        if (is_test and is_finite) or (read.series and all(_single(one)[0] in seen for one in read.series)):
            yield read


def _is_sound(log: Log) -> bool:
    return log.state != "FAILED" and log.kind is not Kind.UNREADABLE


def _trains(log: Log) -> bool:
    return any(map(is_training_loss, log.metrics))


def _copies(reads: Sequence[Read]) -> Iterator[tuple[Read, Read]]:
    """Each log that repeats another, with that other. In a second format it may hold just a stretch."""
    curves = {read: _digits(read) for read in reads}
    is_mixed = len({read.log.format for read in reads}) > 1
    openings = {curve[:_POINT_BYTES] for curve in curves.values()} if is_mixed else set()
    holders: dict[bytes, list[Read]] = defaultdict(list)
    for read in sorted(reads, key=lambda read: -len(curves[read])):
        curve = curves[read]
        key = curve[:_POINT_BYTES] if is_mixed else curve
        others = (other for other in holders[key] if _repeats(read, other, curve, curves[other]))
        if curve and not read.named and (original := next(others, None)):
            yield read, original
        elif is_mixed:
            for point in openings.intersection(_points(curve)):
                holders[point].append(read)
        elif not holders[key] or not (read.log.is_apart or seed_in(read.log.name)):
            holders[key].append(read)


def _repeats(read: Read, other: Read, curve: bytes, whole: bytes) -> bool:
    if len(curve) <= _POINT_BYTES < len(whole) or not (curve in whole or _lacks_a_few(curve, whole)):
        return False
    one, two = read.log, other.log
    seeds = seed_in(one.name), seed_in(two.name)
    if one.format != two.format:
        return None in seeds or seeds[0] == seeds[1]
    if curve != whole or one.is_apart or two.is_apart:
        return False
    if one.run_id or two.run_id:
        return one.run_id == two.run_id
    # Runs that died alike are still several, and so are those that are numbered.
    is_alive = all(np.isfinite(each.values).all() and np.ptp(each.values) > 0 for each in read.series)
    return is_alive and seeds == (None, None) and _pattern(one.name) != _pattern(two.name)


def _lacks_a_few(curve: bytes, whole: bytes) -> bool:
    """Whether most of a curve's points are there in order. Values that repeat could be so by chance."""
    points, rest = _points(curve), iter(_points(whole))
    return 2 * len(curve) > len(whole) and len(set(points)) == len(points) and all(p in rest for p in points)


def _points(curve: bytes) -> list[bytes]:
    return np.frombuffer(curve, f"V{_POINT_BYTES}").tolist()


def _digits(read: Read) -> bytes:
    return b"".join(_single(one).tobytes() for one in read.series)


def _single(series: Series) -> np.ndarray:
    """The same for one curve in two formats, though TensorBoard keeps only single precision."""
    with np.errstate(over="ignore"):
        return series.values.astype(np.float32)


def _pattern(name: str) -> str:
    return re.sub(r"\d+", "0", name)
