"""Which of a run's series to judge."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from antehoc.errors import InputError, listed, suggest
from antehoc.inputs.tables import find_column
from antehoc.metrics.words import looks_like_score, words

TRAINING = frozenset({"train", "training", "trn"})
VALIDATION = frozenset({"val", "valid", "validation", "eval", "evaluation", "dev", "heldout", "holdout"})
HELD_OUT = VALIDATION | {"test", "testing"}
SPLITS = TRAINING | HELD_OUT

_PER_EPOCH = frozenset({"epoch"})
_PER_STEP = frozenset({"step", "batch", "iter", "iteration", "iterations"})
_FILLER = frozenset({"per", "vs", "metrics", "metric", "total", "mean", "avg", "average", "history", "log"})
# A running best can only improve, and the others describe a loss without being one.
_DERIVED = frozenset(
    {"best", "min", "max", "minimum", "maximum", "lowest", "highest", "std", "var", "scale", "weight"}
    | {"timestamp", "timestamps"}
)
_BOOKKEEPING = frozenset(
    {*_PER_EPOCH, *_PER_STEP, *TRAINING, "steps", "global", "trainer", "lr", "learning", "rate"}
    | {"time", "wall", "runtime", "timestamp", "timestamps", "elapsed"}
)


@dataclass(frozen=True)
class Wanted:
    """What the user asked for: names or patterns, or, with none, the held-out series."""

    metrics: tuple[str, ...] = ()
    higher_is_better: bool = False

    def choose(self, names: Collection[str]) -> list[str]:
        """The wanted ones among a run's series.

        >>> Wanted().choose(["loss", "best_val_loss", "val_loss_step", "val_loss_epoch"])
        ['val_loss_epoch']
        >>> Wanted(("val/*",)).choose(["train/box_loss", "val/box_loss", "val/cls_loss"])
        ['val/box_loss', 'val/cls_loss']
        """
        if not names:
            raise InputError("it has logged nothing")
        if not self.metrics:
            return [self._held_out(names)]
        return list(dict.fromkeys(name for metric in self.metrics for name in _matching(metric, names)))

    def is_of_kind(self, name: str) -> bool:
        """Whether a series is a loss, or a score if higher is better."""
        return looks_like_score(name) if self.higher_is_better else "loss" in words(name)

    def _held_out(self, names: Collection[str]) -> str:
        kind = "score" if self.higher_is_better else "loss"
        of_kind = [name for name in names if self.is_of_kind(name)]
        ranks = {name: _rank(name) for name in of_kind if _is_held_out(name)}
        if not ranks:
            raise InputError(f"no series is clearly a held-out {kind}; {_offer(of_kind or names)}")
        top = min(ranks.values())
        best = [name for name, rank in ranks.items() if rank == top]
        if len(best) > 1:
            every = f", or all with --metric '{pattern}'" if (pattern := _pattern(best, names)) else ""
            raise InputError(
                f"the held-out {kind} could be any of {listed(best, most=12)}; name one with --metric{every}"
            )
        return best[0]


def is_training_loss(name: str) -> bool:
    return "loss" in words(name) and not words(name) & HELD_OUT


def training_loss(names: Collection[str]) -> str | None:
    """The whole training loss, as it was logged most often.

    >>> training_loss(["val_loss", "loss_scale", "train_aux_loss", "train_loss_epoch", "train_loss_step"])
    'train_loss_step'
    """
    whole = _FILLER | TRAINING | _PER_EPOCH | _PER_STEP | {"loss"}
    found = [name for name in names if is_training_loss(name) and words(name) <= whole]
    return min(found, key=lambda name: (-_rank(name)[2], len(name)), default=None)


def _offer(names: Collection[str]) -> str:
    """The series that could be judged instead. A counter or a schedule moves one way whatever is learned."""
    offered = [name for name in names if not words(name) & _DERIVED and not words(name) <= _BOOKKEEPING]
    return f"it has {listed(offered, most=12)}, so choose with --metric" if offered else "log one"


def _is_held_out(name: str) -> bool:
    return bool(words(name) & HELD_OUT) and not words(name) & (TRAINING | _DERIVED)


def _rank(name: str) -> tuple[bool, bool, int]:
    """Validation before test, a whole loss before its parts, per epoch before per step."""
    said = words(name)
    subjects = said - HELD_OUT - _PER_EPOCH - _PER_STEP - _FILLER
    pace = 2 if said & _PER_STEP else 0 if said & _PER_EPOCH else 1
    return not said & VALIDATION, len(subjects) > 1, pace


def _matching(metric: str, names: Collection[str]) -> list[str]:
    if exact := find_column(metric, names):
        return [exact]
    if matches := [name for name in names if fnmatchcase(name.casefold(), metric.casefold())]:
        return matches
    # Keras logs one tag in two folders, and the nearest spelling would be the training one.
    if len(nested := [name for name in names if name.endswith(f"/{metric}")]) > 1:
        raise InputError(f'"{metric}" could be any of {listed(nested)}; give the whole name')
    # Spelling alone would offer `train_loss` or `best_val_loss` for `val_loss`.
    alike = [name for name in names if _is_held_out(name)] if _is_held_out(metric) else names
    raise InputError(f'there is no series "{metric}"; {suggest(metric, alike) if alike else _offer(names)}')


def _pattern(chosen: Sequence[str], names: Collection[str]) -> str | None:
    """A pattern that matches the chosen names and no others, if their shared ends make one."""
    first = chosen[0]
    start = next(first[:n] for n in range(len(first), -1, -1) if all(c.startswith(first[:n]) for c in chosen))
    end = next(first[n:] for n in range(len(first) + 1) if all(c.endswith(first[n:]) for c in chosen))
    pattern = f"{start}*{end}"
    return pattern if [name for name in names if fnmatchcase(name, pattern)] == list(chosen) else None
