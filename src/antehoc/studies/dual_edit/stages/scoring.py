"""The stages that measure outcomes: teacher-forced on the evaluation set, and by generating."""

from dataclasses import asdict

import torch

from antehoc import Context
from antehoc.studies.dual_edit.answers import answer
from antehoc.studies.dual_edit.cases import CasePair
from antehoc.studies.dual_edit.diagnostics import predicted_ratios
from antehoc.studies.dual_edit.effects import score
from antehoc.studies.dual_edit.stages.workspace import Rows, Workspace
from antehoc.studies.language.edits import Edit, applied
from antehoc.studies.language.model import load_model


def evaluate(context: Context) -> Rows:
    """Score each arm at each point where it has a gain, and the saved edit as arm D."""
    work = Workspace(context)
    pairs, arms = work.pairs("evaluation"), work.arms() | work.arms("sensitivity")
    edits: dict[tuple[str, str], Edit] = {("P", "D"): work.saved_edit()}
    for point in work.settings.gains:
        for name, gain in work.gains(point, arms).items():
            edits[point, name] = arms[name].edit(work.switch).at(gain)
    for (point, name), scores in zip(edits, score(work.model, pairs, list(edits.values())), strict=True):
        for place, one in enumerate(scores):
            yield {"point": point, "arm": name, "place": place, **asdict(one)}
    context.count("evaluations", len(edits))
    context.count(
        "tokens", len(edits) * sum(len(pair.productive.tokens) + len(pair.loop.tokens) for pair in pairs)
    )
    _predict(work, pairs)


def _predict(work: Workspace, pairs: list[CasePair]) -> None:
    arms = work.arms()
    work.facts(u_dot_b_E=float(arms["A"].vector @ work.geometry([pair.loop for pair in pairs]).gradient()))
    if "C" not in arms:
        return
    b_matching = work.load("loops", "gradients")["matching"]
    ratios = predicted_ratios(work.geometry([pair.productive for pair in pairs]), b_matching, arms)
    for name in sorted(ratios.keys() - {"C"}):
        sign = int((arms[name].vector @ b_matching).sign())
        work.facts(**{f"predicted_{name}_to_C": ratios[name], f"predicted_{name}_sign": sign})


def generate(context: Context) -> Rows:
    """Answer with the cell's arm at its gain at P. The arm "base" is the model unedited."""
    work = Workspace(context)
    settings, name = work.settings, context.cell["arm"]
    model = load_model(settings.model, settings.model_revision, settings.device, torch.bfloat16)
    edit: Edit = {}
    if name != "base":
        edit = work.arms()[name].edit(work.switch).at(work.gains("P", [name])[name])
    draws = [
        (one, sample) for one in work.members("generation") for sample in range(settings.generation.samples)
    ]
    problems = [member.problem for member, _ in draws]
    with applied(model, edit):
        answers = answer(model, problems, settings.generation.decoding, settings.generation.blank_tail)
    context.count("generated_tokens", sum(one.tokens for one in answers))
    for (member, sample), one in zip(draws, answers, strict=True):
        yield {"id": member.id, "sample": sample, **asdict(one)}
