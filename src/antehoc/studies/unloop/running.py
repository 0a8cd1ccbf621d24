"""The two things that `antehoc unloop` does: measure a model's loops, or cure them under a frozen plan."""

import re
import shutil
import tempfile
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from huggingface_hub import try_to_load_from_cache

import antehoc
from antehoc import InputError, RefusedError, Status
from antehoc.studies.language.edits import save_edited
from antehoc.studies.language.model import LanguageModel, load_model
from antehoc.studies.unloop import files
from antehoc.studies.unloop.gguf_adapter import save_gguf
from antehoc.studies.unloop.planning import lay_out, render_plan, sources
from antehoc.studies.unloop.scoring import Arm, answer, repetition
from antehoc.studies.unloop.settings import Settings
from antehoc.studies.unloop.splits import Pool, longest_prompt

EARNED = ("UNLOOPED", "FEWER_LOOPS")
_GGUF = "adapter.gguf"


@dataclass(frozen=True)
class Measurement:
    """Means over a model's answers; see `Repetition`."""

    prompts: int
    too_long: int
    loops: float
    loops_low: float | None
    loops_high: float | None
    circles: float
    repeated: float
    tokens: float
    finished: float

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Result:
    status: Status
    study: Path
    model: Path | None
    """Where the edited checkpoint is; None if the verdict did not allow one."""
    gguf: Path | None = None
    """The adapter for llama.cpp; None also if the model is of a type that gets none."""

    def to_json(self) -> dict[str, Any]:
        places = {"study": self.study, "model": self.model, "gguf": self.gguf}
        return self.status.to_json() | {name: place and str(place) for name, place in places.items()}


def measure(settings: Settings) -> Measurement:
    """Answer up to `train_size` prompts, and say how often the answers loop. Nothing is written."""
    model = load_model(settings.model, device=settings.device, dtype="auto")
    longest = longest_prompt(model, settings.max_prompt_tokens, settings.decoding.max_new_tokens)
    pool = Pool(model, settings.prompts, settings.instruction, longest)
    prompts = pool.draw({"measuring": settings.train_size}, settings.decoding.seed, least=1)[
        "measuring"
    ].prompts
    scores = [repetition(each) for each in answer(model, Arm("base", {}, settings.decoding), prompts)]
    loops = antehoc.estimate({"loops": [float(score.loops) for score in scores]}, "mean(loops)")
    means = {
        name: fmean(getattr(score, name) for score in scores)
        for name in ("loops", "circles", "repeated", "tokens", "finished")
    }
    return Measurement(
        len(prompts), len(pool.passed_over), loops_low=loops.low, loops_high=loops.high, **means
    )


def unloop(
    settings: Settings, out: Path | None = None, study: Path | None = None, quiet: bool = False
) -> Result:
    """Run or resume the study, and write the edited model to `out` if the verdict allows it.

    By default `out` is NAME-unlooped in the working directory, and the study is beside it in OUT-study.
    """
    name = Path(settings.model).resolve().name
    out = Path(out or f"{re.sub(r'[^A-Za-z0-9._-]', '_', name)}-unlooped")
    folder = Path(study) if study else out.parent / f"{out.resolve().name}-study"
    _check_places(Path(settings.model), out, folder)
    larger = settings.larger_model and _pinned(settings.larger_model, folder, "larger_revision").revision
    model = _pinned(settings.model, folder, "revision")
    lay_out(folder, render_plan(model, settings, folder, larger), sources(settings))

    work = antehoc.Study(folder)
    if work.status().state == "draft":
        work.freeze()
    status = work.run(quiet=quiet)
    if status.state != "decided" or status.verdicts["edit"].label not in EARNED:
        return Result(status, folder, None)
    if not work.audit().ok:
        raise RefusedError(f"{folder}: fails its audit, so no model is written; see `antehoc audit {folder}`")
    _deliver(model, folder / "work" / "save", out)
    return Result(status, folder, out, out / _GGUF if (out / _GGUF).is_file() else None)


def _commit(model: LanguageModel) -> str | None:
    """The Hub commit that was just loaded, which names its folder in the cache."""
    if Path(model.source).is_dir():
        return None
    cached = try_to_load_from_cache(model.source, "config.json", revision=model.revision)
    return Path(cached).parent.name if isinstance(cached, str) else None


def _pinned(source: str, folder: Path, param: str) -> LanguageModel:
    """A study that is resumed keeps its commit of the model, even if the Hub has a newer one by now."""
    frozen = antehoc.Study(folder).plan.params.get(param) if (folder / "plan.toml").is_file() else None
    model = load_model(source, frozen if isinstance(frozen, str) else None, device="cpu", dtype="auto")
    return replace(model, revision=_commit(model))


def _check_places(source: Path, out: Path, study: Path) -> None:
    for place in (out, study):
        if source.is_dir() and place.resolve().is_relative_to(source.resolve()):
            raise InputError(f"{place}: is in the model's own folder, which is never changed; name another")
    if out.resolve().is_relative_to(study.resolve()) or study.resolve().is_relative_to(out.resolve()):
        raise InputError(f"{out} and {study}: one is inside the other; the study needs a folder of its own")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: already exists and is not an empty folder; name a new one")


def _deliver(model: LanguageModel, saved: Path, out: Path) -> None:
    """The folder appears whole or not at all."""
    if not (saved / "edit.safetensors").is_file():
        raise InputError(f"{saved}: the edit is gone; run again with a new folder for the study")
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{out.name}-", dir=out.parent) as scratch:
        draft = Path(scratch) / "model"
        edit = files.read_edit(saved / "edit.safetensors")
        save_edited(model, edit.at(1), draft)
        save_gguf(model, edit, draft / _GGUF)
        shutil.copytree(saved / "adapter", draft / "adapter")
        if out.exists():
            out.rmdir()
        draft.rename(out)
