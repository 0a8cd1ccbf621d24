"""Which prompts are for training, validation and the test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import antehoc
from antehoc.studies.language.model import LanguageModel, context_of
from antehoc.studies.language.problems import Problem, read_problems
from antehoc.studies.unloop.prompts import built_in
from antehoc.studies.unloop.settings import SMALLEST_SET
from antehoc.studies.unloop.texts import Prompt, encode, instruction_for


@dataclass(frozen=True)
class Drawn:
    prompts: list[Prompt]
    hashes: tuple[str, ...]


def read_prompts(path: Path) -> list[Problem]:
    """A sheet of problems, or a `.txt` file with one prompt a line."""
    if path.suffix.lower() != ".txt":
        return read_problems(path)
    try:
        lines = [line.strip() for line in path.read_text(encoding="utf-8-sig").split("\n") if line.strip()]
    except UnicodeDecodeError:
        raise antehoc.InputError(f"{path}: is not UTF-8 text; save it as UTF-8") from None
    if lines and "\t" in lines[0]:  # a spreadsheet saved as text
        return read_problems(path)
    return [Problem(line) for line in lines]


class Pool:
    """The prompts of one file, or the built-in ones, that are short enough to use."""

    def __init__(
        self, model: LanguageModel, path: Path | None, instruction: str | None, longest: int
    ) -> None:
        self.name = str(path or "the built-in prompts")
        self.problems = read_prompts(path) if path else built_in()
        self.longest = longest
        ending = instruction_for(self.problems, instruction)
        self._prompt = cache(lambda row: encode(model, row, self.problems[row], ending))
        self.passed_over: set[int] = set()

    def _fits(self, row: int) -> bool:
        if len(self._prompt(row).tokens) > self.longest:
            self.passed_over.add(row)
        return row not in self.passed_over

    def draw(
        self, sizes: Mapping[str, int], seed: int, exclude: Sequence[str] = (), least: int = SMALLEST_SET
    ) -> dict[str, Drawn]:
        """Disjoint sets. If prompts are too few, the sets shrink in proportion, but not below `least`."""
        usable = self._usable(sum(sizes.values()), set(exclude))
        if usable < least * len(sizes):
            raise antehoc.InputError(
                f"{self.name}: {usable} distinct prompts of at most {self.longest:,} tokens are left for "
                f"{', '.join(sizes)}, and at least {least * len(sizes)} are needed; add prompts"
                + (f", or allow the {len(self.passed_over):,} longer ones" if self.passed_over else "")
            )
        spare, wanted = usable - least * len(sizes), sum(max(0, size - least) for size in sizes.values())
        shares = {
            name: least + max(0, size - least) * spare // max(1, wanted) for name, size in sizes.items()
        }
        texts = [problem.text for problem in self.problems]
        self.passed_over.clear()
        sets = antehoc.split(texts, shares, seed=seed, exclude=exclude, eligible=self._fits)
        return {
            name: Drawn([*map(self._prompt, subset.rows)], subset.hashes) for name, subset in sets.items()
        }

    def _usable(self, enough: int, exclude: set[str]) -> int:
        found: set[str] = set()
        for row, problem in enumerate(self.problems):
            if len(found) == enough:
                break
            if (digest := antehoc.text_hash(problem.text)) not in exclude and self._fits(row):
                found.add(digest)
        return len(found)


def longest_prompt(model: LanguageModel, wanted: int, max_new_tokens: int) -> int:
    """`wanted`, or what the model's context leaves for a prompt."""
    context = context_of(model.network)
    if context <= max_new_tokens:
        raise antehoc.InputError(
            f"{model.source}: its context of {context:,} tokens leaves no room for {max_new_tokens:,} new "
            "ones; generate fewer"
        )
    return min(wanted, context - max_new_tokens)


def draw_splits(pools: Mapping[str, Pool], sizes: Mapping[str, int], seed: int) -> dict[str, Drawn]:
    """Draw every split in `sizes` from the pool of its name, or else from the pool named "train".

    No text is in two splits, even if two files share it.
    """
    shared = {name: size for name, size in sizes.items() if name == "train" or name not in pools}
    splits = pools["train"].draw(shared, seed)
    for name in sizes:
        if name not in shared:
            taken = [digest for drawn in splits.values() for digest in drawn.hashes]
            splits |= pools[name].draw({name: sizes[name]}, seed, taken)
    return splits
