"""The stages that come before anything is estimated."""

import json
from importlib.metadata import version

import torch

from antehoc import Context, text_hash
from antehoc.studies.dual_edit import preflight as checking
from antehoc.studies.dual_edit import switch as switches
from antehoc.studies.dual_edit.cases import gives_cases
from antehoc.studies.dual_edit.stages import forecast as forecasting
from antehoc.studies.dual_edit.stages.drawing import Pool, draw_sets
from antehoc.studies.dual_edit.stages.settings import Source
from antehoc.studies.dual_edit.stages.workspace import Rows, Workspace
from antehoc.studies.language.edits import save_edited
from antehoc.studies.language.model import load_model
from antehoc.studies.language.problems import file_hash, hub_revision, locate, read_problems


def sets(context: Context) -> Rows:
    work = Workspace(context)
    settings = work.settings
    train, held_out = _pool(context, settings.train), _pool(context, settings.held_out)
    extra = _pool(context, settings.extra) if settings.extra else None
    drawn = draw_sets(
        train,
        held_out,
        extra,
        settings.sets,
        settings.seed,
        lambda one: gives_cases(work.model, one, settings.cases),
    )
    for name, members in drawn.items():
        work.save_set(name, members)
        for place, member in enumerate(members):
            yield {"set": name, "place": place, "id": member.id, "text_hash": text_hash(member.problem.text)}


def _pool(context: Context, source: Source) -> Pool:
    path = locate(source.file, source.sha256)
    context.fact(f"{source.name}_sha256", file_hash(path))
    if revision := hub_revision(path):
        context.fact(f"{source.name}_revision", revision)
    return Pool(source.name, read_problems(path))


def derive(context: Context) -> None:
    work = Workspace(context)
    edit = switches.derive(work.model, work.pairs("contrast"), work.settings.recipe)
    save_edited(work.model, edit.at(work.settings.gains["P"]), context.out / "model", torch.bfloat16)


def decompose(context: Context) -> Rows:
    work = Workspace(context)
    source = work.settings.edited_model or str(context.folder("derive") / "model")
    difference = switches.saved_difference(work.model, load_model(source, device="cpu", dtype="auto"))
    parts = switches.decompose(work.model, difference)
    switch = switches.recompose(parts)
    work.save("switch", {"layers": torch.tensor(switch.layers), "write": switch.write, "read": switch.read})
    work.save("difference", {str(layer): change for layer, change in difference.items()})
    context.keep("columns.json").write_text(json.dumps({part.layer: part.columns for part in parts}))
    for part in parts:
        gains = {f"gain_q{round(100 * level):02}": gain for level, gain in part.gains.items()}
        yield {
            "layer": part.layer,
            "columns": len(part.columns),
            "sigma_ratio": part.second_singular_ratio,
            **gains,
        }


def preflight(context: Context) -> Rows:
    work = Workspace(context)
    case, check = work.pairs("estimation")[0].productive, work.settings.preflight
    attempts = checking.preflight(work.model, work.switch, case, check.steps, check.tolerance)
    work.facts(
        preflight_passed=attempts[-1].passed, kernels=attempts[-1].kernels, device=work.model.device.type
    )
    work.facts(attention=work.model.network.config._attn_implementation, differentiated_attention="unfused")
    work.facts(torch_version=version("torch"), transformers_version=version("transformers"))
    for attempt in attempts:
        print(attempt)
        norms = {
            f"gradient_{layer}": norm
            for layer, norm in zip(work.switch.layers, attempt.gradient_norms, strict=False)
        }
        errors = {
            f"error_at_{step:g}": error for step, error in zip(check.steps, attempt.errors, strict=False)
        }
        errors |= {} if attempt.product_error is None else {"product_error": attempt.product_error}
        yield {"kernels": attempt.kernels, "passed": attempt.passed, **norms, **errors}


def pilot(context: Context) -> None:
    work = Workspace(context)
    timings = forecasting.time_operations(
        work.model, work.switch, work.pairs("estimation"), work.resources(), work.settings
    )
    answers = len(work.members("generation")) * work.settings.generation.samples
    for stage, expected in forecasting.forecast(timings, work.settings, answers).items():
        context.forecast(stage, expected.seconds, per=expected.per)
