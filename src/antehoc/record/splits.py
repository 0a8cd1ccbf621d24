"""Disjoint sets of texts from one seeded permutation."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path

from antehoc.errors import InputError


@dataclass(frozen=True)
class Subset:
    """Positions in the list that was split, and the hash of each text, in the order drawn."""

    rows: tuple[int, ...]
    hashes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.rows)


def text_hash(text: str) -> str:
    """SHA-256 of a text after NFKC, lower-casing and collapsing white space.

    >>> text_hash("What  is ２+2?") == text_hash(" what is 2+2?")
    True
    """
    return hashlib.sha256(" ".join(unicodedata.normalize("NFKC", text).lower().split()).encode()).hexdigest()


def split(
    texts: Iterable[str],
    sizes: Mapping[str, int],
    *,
    seed: int,
    exclude: Iterable[str] | str | PathLike[str] = (),
    eligible: Callable[[int], bool] | None = None,
) -> dict[str, Subset]:
    """Draw sets of the given sizes, in order, by walking `default_rng(seed).permutation(len(texts))`.

    A text is passed over if it was drawn already, if `eligible(row)` is false, or if its `text_hash`
    is in `exclude`: a list of hashes, or a file with one a line.

    >>> sets = split(["a", "b", "c", "A", "d"], {"fit": 2, "test": 1}, seed=0, exclude=[text_hash("c")])
    >>> sets["fit"].rows, sets["test"].rows
    ((4, 3), (1,))
    """
    import numpy as np

    texts = list(texts)
    taken = _hashes(exclude)

    def fresh() -> Iterable[tuple[int, str]]:
        for row in np.random.default_rng(seed).permutation(len(texts)).tolist():
            if not isinstance(texts[row], str):
                raise InputError(f"row {row} is {texts[row]!r}, not a text")
            if (digest := text_hash(texts[row])) not in taken and (eligible is None or eligible(row)):
                taken.add(digest)
                yield row, digest

    walk, sets = iter(fresh()), {}
    for name, size in sizes.items():
        drawn = list(islice(walk, max(size, 0)))
        if len(drawn) != size:
            raise InputError(f'"{name}" needs {size} texts, and {len(drawn)} distinct, usable ones are left')
        sets[name] = Subset(tuple(row for row, _ in drawn), tuple(digest for _, digest in drawn))
    return sets


def _hashes(given: Iterable[str] | str | PathLike[str]) -> set[str]:
    if isinstance(given, str | PathLike):
        given = Path(given).read_text(encoding="utf-8-sig").split()
    hashes = {entry.lower() for entry in given}
    if wrong := next((entry for entry in hashes if not re.fullmatch("[0-9a-f]{64}", entry)), None):
        raise InputError(f'exclude takes hashes, and "{wrong[:40]}" is not one; use antehoc.text_hash')
    return hashes
