"""The stages of the plan that `antehoc unloop` writes."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from statistics import fmean

from antehoc import Context
from antehoc.studies.language.cases import Case
from antehoc.studies.language.generation import Completion
from antehoc.studies.language.model import LanguageModel
from antehoc.studies.unloop import files
from antehoc.studies.unloop.adapter import save_adapter
from antehoc.studies.unloop.bench import SEALED, Bench
from antehoc.studies.unloop.drills import drills
from antehoc.studies.unloop.figure import trade_off
from antehoc.studies.unloop.method import fit_directions, scaled, sized
from antehoc.studies.unloop.scoring import Disturbance, is_right, repetition
from antehoc.studies.unloop.splits import Pool, draw_splits
from antehoc.studies.unloop.texts import Prompt, ordinary_case
from antehoc.studies.unloop.tuning import Trial, best, climb


def _ordinary(prompts: Sequence[Prompt], answers: Sequence[Completion], most: int) -> dict[int, Case]:
    cases = [
        (p.row, case) for p, own in zip(prompts, answers, strict=True) if (case := ordinary_case(p, own))
    ]
    return dict(cases[:most])


def split(context: Context) -> Iterable[dict[str, object]]:
    params, model = context.params, Bench(context).model
    pools = {
        name: Pool(
            model, Path(path) if path else None, params.get("instruction"), params["max_prompt_tokens"]
        )
        for name in ("train", *SEALED)
        if (path := params.get(f"{name}_file")) or name == "train"
    }
    splits = draw_splits(pools, params["sizes"], params["decoding"]["seed"])
    context.fact("too_long", sum(len(pool.passed_over) for pool in pools.values()))
    for name, drawn in splits.items():
        folder = context.sealing("test") if name in SEALED else context.out
        files.write(folder / f"{name}.json", drawn.prompts)
        yield from ({"split": name, "row": prompt.row} for prompt in drawn.prompts)


def sample(context: Context) -> None:
    bench = Bench(context)
    answers = bench.answers("train", bench.base, bench.prompts("train"))
    context.fact("train_loops", sum(repetition(each).loops for each in answers))
    context.fact("train_circles", sum(repetition(each).circles for each in answers))


def fit(context: Context) -> None:
    bench, params = Bench(context), context.params
    prompts, answers, layers = bench.prompts("train"), bench.training_answers(), params["layers"]
    found = fit_directions(
        bench.model, prompts, answers, layers, params["fit_cases"], params["damping"], bench.seed
    )
    # The metric saw the first prompts, so the size is set on the last.
    cases = _ordinary(prompts[::-1], answers[::-1], params["sizing_cases"])
    disturbance = Disturbance(bench.model, list(cases.values()), min(layers))
    for method, edit in (("edited", found.fisher), ("euclidean", found.euclidean)):
        if method in params["ladders"]:
            edit = sized(edit, disturbance, params["kl_aim"] * params["max_kl"])
            files.write_edit(context.out / f"{method}.safetensors", edit)


def tune(context: Context) -> list[dict[str, object]]:
    bench, params = Bench(context), context.params
    prompts = bench.prompts("validation")

    def attempt(method: str, setting: float) -> Trial:
        arm = bench.base if method == "base" else bench.arm(method, setting)
        scores = [repetition(each) for each in bench.answers(f"{setting}", arm, prompts)]
        copies = bench.copies(f"{setting}", arm, "validation", params["validation_drills"])
        return Trial(
            method,
            setting,
            loops=fmean(score.loops for score in scores),
            circles=fmean(score.circles for score in scores),
            repeated=fmean(score.repeated for score in scores),
            copied=fmean(copies),
        )

    trials = [attempt("base", 0.0)]
    floor = trials[0].copied - params["margin"]
    for method in sorted(params["ladders"], key=lambda method: method != "edited"):
        tried = climb([float(rung) for rung in params["ladders"][method]], partial(attempt, method), floor)
        chosen = best(tried, floor)
        context.fact(f"chosen_{method}", chosen.setting)
        trials += tried
        if method == "edited":
            floor = min(floor, chosen.copied)  # a baseline may always do as much damage as the edit does
    context.keep("trade-off.svg").write_text(trade_off(trials), encoding="utf-8")
    return [asdict(trial) for trial in trials]


def test(context: Context) -> None:
    bench, params = Bench(context), context.params
    arms = {method: bench.arm(method, context.facts[f"chosen_{method}"]) for method in params["ladders"]}
    edited = arms.pop("edited")
    pair, prompts = (bench.base, edited), bench.prompts("test")
    answers = {arm.name: bench.answers("test", arm, prompts) for arm in pair}
    copies = {arm.name: bench.copies("test", arm, "test", params["test_drills"]) for arm in pair}
    context.write("answers", _answer_rows(prompts, answers))
    context.write("grades", _grade_rows(bench.model, prompts, answers))
    context.write("copies", _copy_rows(copies))

    cases = _ordinary(prompts, answers["base"], params["kl_cases"])
    sums = Disturbance(bench.model, list(cases.values()), min(params["layers"])).by_case(edited.edit)
    counted = zip(cases.items(), sums, strict=True)
    context.write(
        "kl", ({"prompt": row, "kl": kl, "tokens": len(case.targets)} for (row, case), kl in counted)
    )

    if arms:
        few, count = prompts[: params["baseline_size"]], params["baseline_drills"]
        answers |= {name: bench.answers("test", arm, few) for name, arm in arms.items()}
        copies |= {name: bench.copies("test", arm, "test", count) for name, arm in arms.items()}
        context.write("baseline_answers", _answer_rows(few, answers))
        context.write("baseline_grades", _grade_rows(bench.model, few, answers))
        context.write("baseline_copies", _copy_rows({name: each[:count] for name, each in copies.items()}))
    if "transfer" in params["sizes"]:
        prompts = bench.prompts("transfer")
        answers = {arm.name: bench.answers("transfer", arm, prompts) for arm in pair}
        context.write("transfer_answers", _answer_rows(prompts, answers))
        context.write("transfer_grades", _grade_rows(bench.model, prompts, answers))


def _answer_rows(
    prompts: Sequence[Prompt], answers: dict[str, list[Completion]]
) -> Iterable[dict[str, object]]:
    for arm, completions in answers.items():
        for prompt, completion in zip(prompts, completions, strict=False):
            yield {"arm": arm, "prompt": prompt.row, **asdict(repetition(completion))}


def _grade_rows(
    model: LanguageModel, prompts: Sequence[Prompt], answers: dict[str, list[Completion]]
) -> Iterable[dict[str, object]]:
    for arm, completions in answers.items():
        for prompt, completion in zip(prompts, completions, strict=False):
            if prompt.gold:
                text = model.tokenizer.decode(list(completion.tokens))
                yield {
                    "arm": arm,
                    "prompt": prompt.row,
                    "correct": is_right(text, completion.finished, prompt.gold),
                }


def _copy_rows(copies: dict[str, list[bool]]) -> Iterable[dict[str, object]]:
    for arm, results in copies.items():
        # A drill's kind depends on its place alone.
        for number, (drill, result) in enumerate(zip(drills(len(results), 0, "test"), results, strict=True)):
            yield {"arm": arm, "drill": number, "kind": drill.kind, "copied": result}


def save(context: Context) -> None:
    edit = files.read_edit(context.folder("fit") / "edited.safetensors")
    edit = scaled(edit, context.facts["chosen_edited"])
    files.write_edit(context.out / "edit.safetensors", edit)
    save_adapter(Bench(context).model, edit, context.out / "adapter")
