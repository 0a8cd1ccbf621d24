"""The stages of the plan that `antehoc unloop` writes."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import fmean

from antehoc import Context, track
from antehoc.studies.language.cases import Case
from antehoc.studies.language.generation import Completion
from antehoc.studies.language.model import LanguageModel, load_model
from antehoc.studies.unloop import files
from antehoc.studies.unloop.adapter import save_adapter
from antehoc.studies.unloop.bench import SEALED, Bench
from antehoc.studies.unloop.drills import Drill, copy_drills, pattern_drills
from antehoc.studies.unloop.figure import trade_off
from antehoc.studies.unloop.method import Recipe, fit_edit
from antehoc.studies.unloop.scoring import Arm, Disturbance, is_right, repetition
from antehoc.studies.unloop.splits import Pool, draw_splits
from antehoc.studies.unloop.surprise import surprises
from antehoc.studies.unloop.texts import Prompt, ordinary_case
from antehoc.studies.unloop.tuning import Drilled, Trial, best, shortlist, within

# Each score of drills, and the table that holds it.
_DRILL_TABLES = {"copied": "copies", "followed": "patterns", "untaught": "untaught_drills"}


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
    prompts, answers, recipe = bench.prompts("train"), bench.training_answers(), Recipe(**params["recipe"])
    edit = fit_edit(bench.model, prompts, answers, params["layers"], bench.base.decoding, recipe)
    files.write_edit(context.out / "edit.safetensors", edit)


def tune(context: Context) -> list[dict[str, object]]:
    bench, params = Bench(context), context.params
    prompts = bench.prompts("validation")
    plain = bench.answers("validation", bench.base, prompts)
    cases = _ordinary(prompts, plain, params["kl_cases"])
    disturbance = Disturbance(bench.model, list(cases.values()), min(params["layers"]))
    kl = disturbance.per_token(bench.arm("edited", 1).edit)
    context.fact("validation_kl", kl)
    ladders = {"edited": within(params["ladders"]["edited"], kl, params["recipe"]["kl"])}
    ladders |= {name: rungs for name, rungs in params["ladders"].items() if name != "edited"}
    arms = {("base", 0.0): bench.base}
    arms |= {(name, float(rung)): bench.arm(name, rung) for name, rungs in ladders.items() for rung in rungs}
    outcomes = _drill(bench, [*arms.values()], "validation")
    drilled = {
        key: Drilled(**{column: fmean(done for _, done in own[column]) for column in _DRILL_TABLES})
        for key, own in zip(arms, outcomes, strict=True)
    }

    def attempt(method: str, setting: float) -> Trial:
        answers = plain if method == "base" else bench.answers(f"{setting}", arms[method, setting], prompts)
        scores = [repetition(each) for each in answers]
        means = (fmean(getattr(each, name) for each in scores) for name in ("loops", "circles", "repeated"))
        return Trial(method, setting, *means, **asdict(drilled[method, setting]))

    trials = [attempt("base", 0.0)]
    floor = drilled["base", 0.0].less(params["margin"])
    for method in ladders:
        ladder = {setting: shares for (name, setting), shares in drilled.items() if name == method}
        tried = [attempt(method, setting) for setting in shortlist(ladder, floor)]
        chosen = best(tried)
        context.fact(f"chosen_{method}", chosen.setting)
        trials += tried
        if method == "edited":  # a baseline may always do as much damage as the edit does
            floor = floor.lowest(drilled[method, chosen.setting])
    context.write(
        "ladders", ({"method": m, "setting": s, **asdict(each)} for (m, s), each in drilled.items())
    )
    context.keep("trade-off.svg").write_text(trade_off(trials), encoding="utf-8")
    return [asdict(trial) for trial in trials]


def test(context: Context) -> None:
    bench, params = Bench(context), context.params
    others = {method: bench.arm(method, context.facts[f"chosen_{method}"]) for method in params["ladders"]}
    edited = others.pop("edited")
    pair, prompts = (bench.base, edited), bench.prompts("test")
    answers = {arm.name: bench.answers("test", arm, prompts) for arm in pair}
    context.write("answers", _answer_rows(prompts, answers))
    context.write("grades", _grade_rows(bench.model, prompts, answers))
    arms = [*pair, *others.values()]
    outcomes = _drill(bench, arms, "test")
    for column, table in _DRILL_TABLES.items():
        rows = (
            {"arm": arm.name, "drill": number, "kind": drill.kind, column: done}
            for arm, own in zip(arms, outcomes, strict=True)
            for number, (drill, done) in enumerate(own[column])
        )
        context.write(table, rows)

    cases = _ordinary(prompts, answers["base"], params["kl_cases"])
    sums = Disturbance(bench.model, list(cases.values()), min(params["layers"])).by_case(edited.edit)
    counted = zip(cases.items(), sums, strict=True)
    context.write(
        "kl", ({"prompt": row, "kl": kl, "tokens": len(case.targets)} for (row, case), kl in counted)
    )

    if "transfer" in params["sizes"]:
        unlike = bench.prompts("transfer")
        found = {arm.name: bench.answers("transfer", arm, unlike) for arm in pair}
        context.write("transfer_answers", _answer_rows(unlike, found))
        context.write("transfer_grades", _grade_rows(bench.model, unlike, found))
    if others:
        few = prompts[: params["baseline_size"]]
        answers |= {name: bench.answers("test", arm, few) for name, arm in others.items()}
        context.write("baseline_answers", _answer_rows(few, answers))
        context.write("baseline_grades", _grade_rows(bench.model, few, answers))
    if "larger_model" in params:
        larger = load_model(params["larger_model"], params.get("larger_revision"), params["device"], "auto")
        few = prompts[: params["surprise_size"]]
        context.write("surprises", _surprise_rows(bench.model, larger, few, answers))


def _drill(bench: Bench, arms: Sequence[Arm], split: str) -> list[dict[str, list[tuple[Drill, bool]]]]:
    """For each arm and each score, the drills that count towards it, and whether the arm passed them."""
    outcomes: list[dict[str, list[tuple[Drill, bool]]]] = [{} for _ in arms]
    for column, draw in (("copied", copy_drills), ("followed", pattern_drills)):
        drills = draw(bench.context.params[f"{split}_drills"], bench.seed, split)
        for own, results in zip(outcomes, bench.passed(column, arms, drills), strict=True):
            own[column] = list(zip(drills, results, strict=True))
    for own in outcomes:
        own["untaught"] = [pair for pair in own["copied"] + own["followed"] if not pair[0].taught]
    return outcomes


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


def _surprise_rows(
    model: LanguageModel,
    larger: LanguageModel,
    prompts: Sequence[Prompt],
    answers: dict[str, list[Completion]],
) -> Iterable[dict[str, object]]:
    """A prompt to which any arm gave an empty answer is left out for all of them."""
    for place, prompt in enumerate(track(prompts, "reading the answers")):
        texts = [model.tokenizer.decode(list(each[place].tokens)) for each in answers.values()]
        found = surprises(larger, prompt.message, texts)
        if None not in found:
            for arm, nats in zip(answers, found, strict=True):
                yield {"arm": arm, "prompt": prompt.row, "surprise": nats}


def save(context: Context) -> None:
    edit = files.read_edit(context.folder("fit") / "edit.safetensors").scaled(context.facts["chosen_edited"])
    files.write_edit(context.out / "edit.safetensors", edit)
    save_adapter(Bench(context).model, edit, context.out / "adapter")
