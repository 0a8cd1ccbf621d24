"""Write the study folder for a run: its plan, and a private copy of its prompts."""

import filecmp
import json
import os
import shutil
from collections.abc import Mapping
from dataclasses import asdict
from importlib.resources import files as package_files
from math import ceil
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from antehoc import InputError, listed
from antehoc.studies.language.model import LanguageModel
from antehoc.studies.unloop.method import Recipe, middle_layers
from antehoc.studies.unloop.settings import Settings
from antehoc.studies.unloop.splits import Pool, draw_splits, longest_prompt

BASELINES = (
    "strict_ban",
    "strict_dry",
    "answer_ngram_size",
    "no_repeat_ngram_size",
    "dry_allowed_length",
    "repetition_penalty",
)
_KL_AIM = 0.85  # of max_kl, which leaves room for held-out text to differ


def sources(settings: Settings) -> dict[str, Path]:
    """The file for each split that has its own."""
    named = {"train": settings.prompts, "test": settings.test_prompts, "transfer": settings.transfer}
    return {split: Path(path) for split, path in named.items() if path}


def _copy_name(split: str, source: Path) -> str:
    return f"data/{split}{''.join(source.suffixes[-2:])}"


def render_plan(
    model: LanguageModel, settings: Settings, folder: Path, larger_revision: str | None = None
) -> str:
    """The plan for a study in `folder`. The splits are drawn here too, so that it states their real sizes."""
    longest = longest_prompt(model, settings.max_prompt_tokens, settings.decoding.max_new_tokens)
    given = sources(settings)
    pools = {
        split: Pool(model, given.get(split), settings.instruction, longest) for split in {"train", *given}
    }
    extra = settings.extra_size or settings.test_size
    wanted = {
        "train": settings.train_size,
        "validation": settings.validation_size,
        "test": settings.test_size,
    }
    wanted |= {"transfer": extra} if settings.transfer else {}
    splits = draw_splits(pools, wanted, settings.decoding.seed)
    sizes = {split: len(drawn.prompts) for split, drawn in splits.items()}
    asked = {split: drawn.prompts for split, drawn in splits.items()}
    asked["baseline"] = asked["test"][:extra]
    graded = {split for split, prompts in asked.items() if sum(bool(p.gold) for p in prompts) > 1}
    local = Path(settings.model).resolve() if Path(settings.model).is_dir() else None

    environment = Environment(trim_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined)
    environment.filters["toml"] = _toml
    template = package_files(__package__).joinpath("plan.toml.j2").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        settings=settings,
        name=local.name if local else settings.model,
        model=_from(folder, settings.model),
        larger=settings.larger_model and _from(folder, settings.larger_model),
        larger_revision=larger_revision,
        recipe=asdict(Recipe(kl=float(f"{_KL_AIM * settings.max_kl:.6g}"))),
        revision=model.revision,
        files={split: _copy_name(split, path) for split, path in given.items()},
        longest=longest,
        layers=_editable_layers(model),
        sizes=sizes,
        extra=min(extra, sizes["test"]),
        decoding=asdict(settings.decoding),
        baselines=BASELINES if settings.baselines else (),
        graded="test" in graded,
        baseline_graded="baseline" in graded,
        transfer_graded="transfer" in graded,
        fewest_loops=max(3, ceil(sizes["train"] / 50)),
    )


def _from(folder: Path, model: str) -> str:
    """A Hub name as it is, and a checkpoint's path relative to the study's folder."""
    local = Path(model).resolve()
    return Path(os.path.relpath(local, folder.resolve())).as_posix() if local.is_dir() else model


def _editable_layers(model: LanguageModel) -> tuple[int, ...]:
    """Refuses a model that cannot be edited, before anything is spent on it."""
    if getattr(model.network.config, "quantization_config", None):
        raise InputError(f"{model.source}: is quantised; edit the full-precision model, then quantise that")
    layers = middle_layers(len(model.blocks))
    for layer in layers:
        model.projection(layer)
    return layers


def _toml(value: object) -> str:
    # JSON's strings, numbers and lists are TOML's, but for one control character.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def lay_out(folder: Path, plan: str, given: Mapping[str, Path]) -> None:
    """Start the study, or check that the one already there is the same, so that it can be resumed."""
    if (folder / "plan.toml").exists():
        _require_same(folder, plan, given)
        return
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: already exists and is not a study; name a new folder for the study")
    (folder / "data").mkdir(parents=True)
    (folder / ".gitignore").write_text("data/\nwork/\n", encoding="utf-8")
    for split, source in given.items():
        shutil.copyfile(source, folder / _copy_name(split, source))
    (folder / "plan.toml").write_text(plan, encoding="utf-8", newline="\n")


def _require_same(folder: Path, plan: str, given: Mapping[str, Path]) -> None:
    old, new = (folder / "plan.toml").read_text(encoding="utf-8-sig").splitlines(), plan.splitlines()
    changes = [line for line in new if line not in old] or [line for line in old if line not in new]
    for split, source in given.items():
        copy = folder / _copy_name(split, source)
        if not copy.exists() or not filecmp.cmp(source, copy, shallow=False):
            changes.insert(0, str(source))
    if changes or old != new:
        raise InputError(
            f"{folder}: holds a study with other settings or prompts ({listed(changes, most=2)}); "
            "repeat the first command, with the same antehoc, to resume it, "
            "or name a new folder for the study"
        )
