"""The stages that find each arm's direction and gain. None of them sees the evaluation set."""

import json
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from antehoc import Context, track
from antehoc.studies.dual_edit import diagnostics
from antehoc.studies.dual_edit.arms import Arm, arms, oriented
from antehoc.studies.dual_edit.effects import LoopMeter
from antehoc.studies.dual_edit.estimation import least_damped, measure, solve, solve_least_damped
from antehoc.studies.dual_edit.geometry import Geometry
from antehoc.studies.dual_edit.solvers import Solution
from antehoc.studies.dual_edit.stages.workspace import Rows, Workspace


def loops(context: Context) -> None:
    """A's measured effect at each point, which the other arms will be matched to, and the gradients of R."""
    work = Workspace(context)
    meter = work.meter()
    for point, gain in work.settings.gains.items():
        work.facts(**{f"gain_A_at_{point}": gain, f"effect_A_at_{point}": meter.effect(work.switch.at(gain))})
    _count(context, meter)

    measured = (work.geometry(cases).gradient_with_terms() for cases in work.estimation_halves("loop"))
    by_half, squares = zip(*measured, strict=True)
    b, u = by_half[0] + by_half[1], work.switch.write.flatten().double()
    b_matching = work.geometry([pair.loop for pair in work.pairs("matching")]).gradient()
    work.save("gradients", {"halves": torch.stack(by_half), "matching": b_matching})
    work.facts(
        u_dot_b=float(u @ b),
        u_dot_b_M=float(u @ b_matching),
        cosine_b_b_M=float(torch.cosine_similarity(b, b_matching, dim=0)),
        participation_b=diagnostics.participation_ratio(torch.cat(squares)),
    )


def estimate(context: Context) -> Rows:
    """`G` is measured on two halves and added up, so that the cross-fit need not measure it again."""
    work = Workspace(context)
    settings, gradients = work.settings, work.load("loops", "gradients")
    halves = work.estimation_halves("productive")
    productive = [work.geometry(cases, share=0.5) for cases in halves]
    measured = [
        measure(geometry, b, settings.estimator, settings.seed)
        for geometry, b in zip(productive, gradients["halves"], strict=True)
    ]
    sums, shares = zip(*measured, strict=True)
    for number, half in enumerate(sums):
        work.save_sums(number, half)
    whole = sums[0] + sums[1]

    def product(vectors: Tensor) -> Tensor:
        context.count("products", len(vectors))
        return productive[0].products(vectors) + productive[1].products(vectors)

    solutions = solve(product, whole, settings.estimator)
    gamma = least_damped(solutions)
    work.facts(
        estimation_tokens=sum(len(case.tokens) for cases in halves for case in cases),
        trace=whole.trace,
        participation_G=diagnostics.participation_ratio(torch.cat(shares)),
        C_exists=gamma is not None,
        gamma=gamma,
        damping=None if gamma is None else solutions[gamma].damping,
    )
    found = _save_arms(work, whole.b, gradients["matching"], solutions)
    if gamma is not None:
        _describe_c(work, productive, found)
    return _solver_rows(solutions)


def _save_arms(
    work: Workspace, b: Tensor, b_matching: Tensor, solutions: dict[float, Solution]
) -> dict[str, Arm]:
    u, gamma = work.switch.write, least_damped(solutions)
    main = arms(u, b, None if gamma is None else solutions[gamma].x)
    others = {
        f"C_gamma_{other:g}".replace(".", "_").replace("-", "_"): oriented(solution.x, b, len(u))
        for other, solution in solutions.items()
        if solution.converged and other != gamma
    }
    for group, found in (("main", main), ("sensitivity", others)):
        work.save(group, {name: arm.direction for name, arm in found.items()})
    rows = []
    for name, arm in (main | others).items():
        work.context.keep(f"direction_{name}.json").write_text(json.dumps(arm.direction.tolist()))
        slopes = {"d_dot_b": float(arm.vector @ b), "d_dot_b_M": float(arm.vector @ b_matching)}
        rows.append({"arm": name, "flipped": arm.flipped, **slopes})
    work.context.write("arms", rows)
    return main


def _describe_c(work: Workspace, productive: Sequence[Geometry], found: Mapping[str, Arm]) -> None:
    alike = diagnostics.likeness(productive, found)
    work.facts(cosine_C_u=alike.with_u, cosine_C_B=alike.with_b, C_alloc_flipped=found["C_alloc"].flipped)
    for layer, cosine, share in zip(
        work.switch.layers, alike.with_u_by_layer, alike.layer_shares, strict=True
    ):
        work.facts(**{f"cosine_C_u_layer_{layer}": cosine, f"C_share_layer_{layer}": share})


def _solver_rows(solutions: Mapping[float, Solution]) -> Rows:
    for gamma, solution in solutions.items():
        yield {"gamma": gamma} | {key: value for key, value in vars(solution).items() if key != "x"}


def match(context: Context) -> Rows:
    work = Workspace(context)
    rivals = {name: arm for name, arm in work.arms().items() if name != "A"}
    return _match(work, rivals)


def sensitivity(context: Context) -> Rows:
    work = Workspace(context)
    return _match(work, work.arms("sensitivity"))


def _match(work: Workspace, rivals: Mapping[str, Arm]) -> Rows:
    point, meter = work.settings.point, work.meter()
    target, around = work.context.facts[f"effect_A_at_{point}"], work.settings.gains[point]
    for name, arm in track(rivals.items(), f"matching arms at {point}"):
        found = meter.match(arm.edit(work.switch), target, around, work.settings.search)
        reported = {"matched": found.gain is not None, "gain": found.gain, "monotone": found.monotone}
        work.facts(**{f"{what}_{name}_at_{point}": value for what, value in reported.items()})
        for step, (gain, effect) in enumerate(found.history):
            yield {"point": point, "arm": name, "step": step, "gain": gain, "effect": effect}
    _count(work.context, meter)


def _count(context: Context, meter: LoopMeter) -> None:
    context.count("evaluations", meter.evaluations)
    context.count("tokens", meter.tokens)


def cross_fit(context: Context) -> Rows:
    work = Workspace(context)
    halves = work.estimation_halves("productive")
    sums, fits = [work.sums(0), work.sums(1)], []
    for number, cases in enumerate(halves):
        solutions = solve_least_damped(
            work.geometry(cases, share=1).products, sums[number], work.settings.estimator
        )
        yield from ({"half": number, "trace": sums[number].trace} | row for row in _solver_rows(solutions))
        if (gamma := least_damped(solutions)) is not None:
            fits.append(solutions[gamma].x)
    work.facts(cross_fit_converged=len(fits) == 2)
    if len(fits) == 2:
        productive = [work.geometry(cases) for cases in halves]
        found = diagnostics.cross_fit(productive, [half.b for half in sums], fits, work.switch.write)
        work.facts(cross_fit_cosine=found.cosine)
        work.facts(**{f"cross_fit_advantage_{half}": ratio for half, ratio in enumerate(found.advantages)})
