"""The dual-edit study's products and solves in float32, against plain jvp and vjp through the whole model.

    python benchmarks/dual_edit.py                         one `Gv` on SmolLM2-135M-Instruct, on a CPU
    python benchmarks/dual_edit.py --whole PROBLEMS.jsonl  the whole estimation of `dual-edit-small`
    python benchmarks/dual_edit.py --qwen                  one `Gv`, and peak memory, on a GPU

One product costs the same whatever the tokens and the switch are, so both are random, as are the weights of
the model with Qwen3.5-0.8B's shape. curvlinops is compared too, if it is installed.
"""

import copy
import tomllib
from collections.abc import Callable
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

import torch
import transformers
from timing import duration, options_parser, print_header, print_row, timed
from torch import Tensor, nn

import antehoc
from antehoc.studies.dual_edit.cases import CasePair, CaseShape, case_pair, gives_cases
from antehoc.studies.dual_edit.diagnostics import cross_fit
from antehoc.studies.dual_edit.effects import LoopMeter, score
from antehoc.studies.dual_edit.estimation import Estimator, Sums, halves, measure, solve, solve_least_damped
from antehoc.studies.dual_edit.geometry import Geometry, Resources
from antehoc.studies.dual_edit.preflight import preflight
from antehoc.studies.dual_edit.solvers import Solution
from antehoc.studies.dual_edit.switch import Recipe, derive
from antehoc.studies.language.cases import Case
from antehoc.studies.language.edits import RankOne
from antehoc.studies.language.model import LanguageModel, load_model
from antehoc.studies.language.problems import read_problems

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LENGTHS = (170, 230, 290, 350)  # like those of MATH's productive cases
LONGEST = 2400  # about the longest loop case that MATH gives
TARGETS = 16
GIB = 2**30


class Switched(nn.Module):
    """An ordinary model, with `s · c` added to the edited outputs and logits at the targets only."""

    def __init__(self, model: LanguageModel, switch: RankOne) -> None:
        super().__init__()
        self.c = nn.Parameter(torch.zeros_like(switch.write))
        self.network = model.network
        self.network.set_attn_implementation("eager")  # the fused kernel has no forward-mode derivative
        for index, layer in enumerate(switch.layers):

            def add(_, inputs, output, index=index):
                return output + (inputs[0].detach() @ switch.read[index])[..., None] * self.c[index]

            model.projection(layer).register_forward_hook(add)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.network(tokens, use_cache=False, logits_to_keep=TARGETS).logits[0]


def labelled(cases: list[Case], device: torch.device) -> list[tuple[Tensor, Tensor]]:
    texts = [torch.tensor(case.tokens, device=device) for case in cases]
    return [(text[None, :-1], text[-TARGETS:]) for text in texts]


def plain_product(switched: Switched, cases: list[Case], v: Tensor) -> Tensor:
    total, zero = torch.zeros_like(v), torch.zeros_like(v)
    for tokens, _ in labelled(cases, v.device):

        def logits(c: Tensor, tokens: Tensor = tokens) -> Tensor:
            return torch.func.functional_call(switched, {"c": c}, (tokens,))

        z, tangent = torch.func.jvp(logits, (zero,), (v,))
        p = z.softmax(-1)
        total += torch.func.vjp(logits, zero)[1](p * (tangent - (p * tangent).sum(-1, keepdim=True)))[0]
    return total.detach().flatten().cpu()


def curvlinops_product(switched: Switched, cases: list[Case]) -> Callable[[Tensor], Tensor]:
    from curvlinops import GGNLinearOperator

    loss, data = nn.CrossEntropyLoss(reduction="sum"), labelled(cases, switched.c.device)
    operator = GGNLinearOperator(switched, loss, [switched.c], data, check_deterministic=False)
    return lambda v: (operator @ v.flatten()).detach().cpu()


def difference(found: Tensor, expected: Tensor) -> str:
    relative = float((found.flatten() - expected).norm() / expected.norm())
    assert relative < 1e-4, f"the products differ by {relative:.1e}"
    return f"{relative:.0e}"


def small_models() -> tuple[LanguageModel, LanguageModel]:
    """antehoc's model, and the same weights as transformers gives them."""
    model = load_model(SMALL, device="cpu")
    plain = transformers.AutoModelForCausalLM.from_pretrained(SMALL, dtype=torch.float32)
    return model, LanguageModel(plain.requires_grad_(False), None)


def qwen_shaped() -> LanguageModel:
    config = transformers.Qwen3_5TextConfig(
        hidden_size=1024,
        intermediate_size=3584,
        num_hidden_layers=24,
        num_attention_heads=8,
        num_key_value_heads=2,
        linear_num_value_heads=16,
        tie_word_embeddings=True,
    )
    with torch.device("cuda"):
        network = transformers.AutoModelForCausalLM.from_config(config)
    return LanguageModel(network.eval().requires_grad_(False), None)


def random_switch(model: LanguageModel, layers: tuple[int, ...]) -> RankOne:
    hidden, inner = model.weight(0).shape
    u = nn.functional.normalize(torch.randn(len(layers), hidden, device=model.device), dim=1)
    masks = torch.rand(len(layers), inner, device=model.device) < 64 / inner
    read = masks * torch.stack([row @ model.weight(layer) for row, layer in zip(u, layers, strict=True)])
    return RankOne(layers, u, read)


def random_cases(lengths: tuple[int, ...]) -> list[Case]:
    texts = [torch.randint(10_000, (length,)).tolist() for length in lengths]
    return [Case.continuing(text[:-TARGETS], text[-TARGETS:]) for text in texts]


def template_params(name: str) -> dict:
    return tomllib.loads((files("antehoc") / "templates" / name / "plan.toml").read_text("utf-8"))["params"]


def kept_bytes(params: dict) -> int:
    return int(params["keep_memory"].removesuffix("GiB")) * GIB


def one_product(model: LanguageModel, plain: LanguageModel, switch: RankOne, quick: bool) -> None:
    lengths = (48,) if quick else LENGTHS * (2 if model.device.type == "cuda" else 1)
    cases, repeats = random_cases(lengths), 1 if quick else 2
    assert preflight(model, switch, cases[0])[-1].passed
    switched, v = Switched(plain, switch), torch.randn_like(switch.write)

    def ours(keep_bytes: int) -> tuple[float, Tensor]:
        geometry = Geometry(model, switch, cases, Resources(keep_bytes=keep_bytes))
        return timed(lambda: geometry.products(v.flatten()[None]), repeats + 1)

    results = {"plain jvp, then vjp": timed(lambda: plain_product(switched, cases, v), repeats)}
    if find_spec("curvlinops"):
        product = curvlinops_product(switched, cases)
        results["curvlinops GGN"] = timed(lambda: product(v), repeats)
    lower_layers_only = 2 * sum(lengths) * model.weight(0)[:, 0].nbytes
    results["antehoc, linearised afresh"] = ours(lower_layers_only)
    results["antehoc, linearisation kept"] = ours(64 * GIB)

    baseline, expected = results["plain jvp, then vjp"]
    print_header(f"One Gv, {len(cases)} sequences, {sum(lengths):,} tokens", "Time", "Speed-up", "Difference")
    for name, (seconds, found) in results.items():
        print_row(name, duration(seconds), f"{baseline / seconds:.1f}×", difference(found, expected))


def gpu_memory(model: LanguageModel, switch: RankOne, quick: bool) -> None:
    """The most that PyTorch reserves for any of the `dual-edit` plan's passes, weights included."""
    resources = Resources(keep_bytes=kept_bytes(template_params("dual-edit")))
    vectors, edit = torch.randn(2, switch.write.numel()), switch.at(6)

    def peak(work: Callable[[], object]) -> str:
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
        work()
        return f"{torch.cuda.max_memory_reserved() / GIB:.1f} GiB"

    def peaks(cases: list[Case]) -> list[str]:
        return [
            peak(lambda: Geometry(model, switch, cases, resources).products(vectors)),
            peak(lambda: Geometry(model, switch, cases, resources).gradient()),
            peak(lambda: LoopMeter(model, cases, min(switch.layers), resources).effect(edit)),
            peak(lambda: score(model, [CasePair(case, case) for case in cases], [edit])),
        ]

    print_header(f"Problems, the longest of {LONGEST:,} tokens", "Gv", "b", "Matching", "Scoring")
    for count in (4,) if quick else (16, 64, 256):
        print_row(count, *peaks(random_cases((*torch.randint(100, 600, (count - 1,)).tolist(), LONGEST))))


def study_inputs(model: LanguageModel, params: dict, path: Path) -> tuple[RankOne, list[CasePair]]:
    """The derived switch and the estimation set, drawn as the study draws them."""
    problems, shape = read_problems(path), CaseShape(**params["cases"])
    sets = antehoc.split(
        [problem.text for problem in problems],
        {name: params["sets"][name] for name in ("estimation", "matching", "generation", "contrast")},
        seed=params["seed"],
        eligible=lambda row: gives_cases(model, problems[row], shape),
    )
    contrast, pairs = (
        [case_pair(model, problems[row], shape) for row in sets[name].rows]
        for name in ("contrast", "estimation")
    )
    return derive(model, contrast, Recipe(**params["recipe"])), pairs


def plain_estimation(
    model: LanguageModel, plain: LanguageModel, switch: RankOne, cases: list[Case], estimator: Estimator
) -> float:
    """Its seconds, extrapolated by tokens from one product on every eighth case in order of length."""
    sample, v = sorted(cases, key=lambda case: len(case.tokens))[3::8], torch.randn_like(switch.write)
    switched = Switched(plain, switch)
    seconds, expected = timed(lambda: plain_product(switched, sample, v), repeats=2)
    ours = Geometry(model, switch, sample, Resources(keep_bytes=0)).products(v.flatten()[None])
    # The probes, multi-shift CG and the true residuals, on the whole set and then on its two halves.
    products = 2 * (estimator.probes + estimator.iterations + len(estimator.gammas))
    seconds *= products * tokens_in(cases) / tokens_in(sample)
    check = f"a product differs by {difference(ours, expected)}"
    print_row(f"plain: {products} products, extrapolated", f"{seconds:,.0f} s", "1.0×", check)
    return seconds


def tokens_in(cases: list[Case]) -> int:
    return sum(len(case.tokens) for case in cases)


def print_solves(name: str, seconds: float, solutions: list[Solution]) -> None:
    iterations = ", ".join(str(solution.iterations) for solution in solutions)
    worst = max(solution.residual for solution in solutions)
    print_row(name, f"{seconds:,.0f} s", "", f"{iterations} iterations; true residuals within {worst:.1e}")
    assert all(solution.converged for solution in solutions), "a solve did not converge"


def whole_estimation(path: Path, quick: bool) -> None:
    """What the `estimate` and `cross_fit` stages do with `G`. Neither side's time includes `b`."""
    params = template_params("dual-edit-quick" if quick else "dual-edit-small")
    estimator, seed = Estimator(**params["estimator"]), params["seed"]
    model, plain = small_models()
    switch, pairs = study_inputs(model, params, path)
    cases = [pair.productive for pair in pairs]
    title = f"Whole estimation, {len(cases)} problems, {tokens_in(cases):,} tokens"
    print_header(title, "Time", "Speed-up", "Check")
    baseline = plain_estimation(model, plain, switch, cases, estimator)

    def geometry(half: list[Case], share: float = 0) -> Geometry:
        return Geometry(model, switch, half, Resources(keep_bytes=int(share * kept_bytes(params))))

    productive = halves(cases, seed)
    bs = [geometry(half).gradient() for half in halves([pair.loop for pair in pairs], seed)]

    def estimate() -> tuple[list[Sums], list[Solution]]:
        first, second = (geometry(half, share=0.5) for half in productive)
        sums = [measure(first, bs[0], estimator, seed)[0], measure(second, bs[1], estimator, seed)[0]]
        solutions = solve(lambda v: first.products(v) + second.products(v), sums[0] + sums[1], estimator)
        return sums, list(solutions.values())

    def fit_halves(sums: list[Sums]) -> list[Solution]:
        fits = [
            solve_least_damped(geometry(half, share=1).products, one, estimator)[min(estimator.gammas)]
            for half, one in zip(productive, sums, strict=True)
        ]
        cross_fit([geometry(half) for half in productive], bs, [fit.x for fit in fits], switch.write)
        return fits

    estimating, (sums, solutions) = timed(estimate, repeats=1)
    print_solves("antehoc: trace, preconditioner and dampings", estimating, solutions)
    fitting, fits = timed(lambda: fit_halves(sums), repeats=1)
    print_solves("antehoc: cross-fit", fitting, fits)
    seconds = estimating + fitting
    print_row("antehoc: both", f"{seconds:,.0f} s", f"{baseline / seconds:.1f}×", "")


def main() -> None:
    parser = options_parser(__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--whole", type=Path, metavar="PROBLEMS", help="a file of worked problems")
    choice.add_argument("--qwen", action="store_true", help="a random model of Qwen3.5-0.8B's shape")
    parser.add_argument("--threads", type=int, default=1, help="CPU threads, the same for every side")
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(options.threads)
    if options.whole:
        whole_estimation(options.whole, options.quick)
    elif options.qwen:
        print(torch.cuda.get_device_name(), end="\n\n")
        model = qwen_shaped()
        switch = random_switch(model, (15, 19))
        gpu_memory(model, switch, options.quick)
        print()
        one_product(model, LanguageModel(copy.deepcopy(model.network), None), switch, options.quick)
    else:
        model, plain = small_models()
        one_product(model, plain, random_switch(model, (23, 29)), options.quick)


if __name__ == "__main__":
    main()
