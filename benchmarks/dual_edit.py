"""One Fisher product `Gv`, by antehoc, by plain jvp and vjp, and by curvlinops if it is installed.

    python benchmarks/dual_edit.py            SmolLM2-135M-Instruct, on one CPU thread
    python benchmarks/dual_edit.py --qwen     a random model of Qwen3.5-0.8B's shape, on a GPU

The cost of a product does not depend on what the tokens or the switch are, so both are random. The layers
and the lengths are those of the study in examples/dual-edit-small.
"""

import argparse
import copy
import json
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import torch
import transformers
from torch import Tensor, nn

from antehoc.studies.dual_edit.geometry import Geometry, Resources
from antehoc.studies.dual_edit.preflight import preflight
from antehoc.studies.language.cases import Case
from antehoc.studies.language.edits import RankOne
from antehoc.studies.language.model import LanguageModel, load_model

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LEDGER = Path(__file__).parents[1] / "examples" / "dual-edit-small" / "record" / "ledger.jsonl"
LENGTHS = (170, 230, 290, 350)
TARGETS = 16
# 32 probes, 100 iterations of multi-shift CG and 4 true residuals; then the same on the two halves.
PLAIN_PRODUCTS = 2 * (32 + 100 + 4)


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


def plain_product(switched: Switched, data: list[tuple[Tensor, Tensor]], v: Tensor) -> Tensor:
    total, zero = torch.zeros_like(v), torch.zeros_like(v)
    for tokens, _ in data:

        def logits(c: Tensor, tokens: Tensor = tokens) -> Tensor:
            return torch.func.functional_call(switched, {"c": c}, (tokens,))

        z, tangent = torch.func.jvp(logits, (zero,), (v,))
        p = z.softmax(-1)
        total += torch.func.vjp(logits, zero)[1](p * (tangent - (p * tangent).sum(-1, keepdim=True)))[0]
    return total


def curvlinops_product(switched: Switched, data: list[tuple[Tensor, Tensor]]) -> Callable[[Tensor], Tensor]:
    from curvlinops import GGNLinearOperator

    loss = nn.CrossEntropyLoss(reduction="sum")
    operator = GGNLinearOperator(switched, loss, [switched.c], data, check_deterministic=False)
    return lambda v: operator @ v.flatten()


def timed(work: Callable[[], Tensor], repeats: int) -> tuple[float, Tensor]:
    """The best of some runs, and the result on the CPU, which also waits for a GPU."""
    durations = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work().detach().flatten().double().cpu()
        durations.append(time.perf_counter() - start)
    return min(durations), result


def models(qwen: bool) -> tuple[LanguageModel, LanguageModel]:
    """antehoc's model, and the same weights as transformers gives them."""
    if not qwen:
        plain = transformers.AutoModelForCausalLM.from_pretrained(SMALL, dtype=torch.float32)
        return load_model(SMALL, device="cpu"), LanguageModel(plain.requires_grad_(False), None)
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
        network = transformers.AutoModelForCausalLM.from_config(config).eval().requires_grad_(False)
    return LanguageModel(network, None), LanguageModel(copy.deepcopy(network), None)


def random_problem(model: LanguageModel, layers: tuple[int, ...], lengths: tuple[int, ...]):
    hidden, inner = model.weight(0).shape
    u = nn.functional.normalize(torch.randn(len(layers), hidden, device=model.device), dim=1)
    masks = torch.rand(len(layers), inner, device=model.device) < 64 / inner
    read = masks * torch.stack([row @ model.weight(layer) for row, layer in zip(u, layers, strict=True)])
    texts = [torch.randint(10_000, (length,)).tolist() for length in lengths]
    return RankOne(layers, u, read), [Case.continuing(text[:-TARGETS], text[-TARGETS:]) for text in texts]


def recorded_estimation() -> tuple[float, int]:
    """CPU seconds of the example's `estimate` and `cross_fit` stages, and its estimation set's tokens."""
    events = map(json.loads, LEDGER.read_text().splitlines())
    cells = {event["cell"]: event for event in events if event["event"] == "finished"}
    seconds = sum(cells[name]["usage"]["cpu"] for name in ("estimate", "cross_fit"))
    return seconds, cells["estimate"]["facts"]["estimation_tokens"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--qwen", action="store_true")
    parser.add_argument("--quick", action="store_true", help="one short sequence, as a smoke test")
    options = parser.parse_args()
    transformers.logging.disable_progress_bar()
    torch.manual_seed(0)
    torch.set_num_threads(1)
    lengths = (48,) if options.quick else LENGTHS * (2 if options.qwen else 1)
    repeats = 1 if options.quick else 2

    model, plain = models(options.qwen)
    switch, cases = random_problem(model, (15, 19) if options.qwen else (23, 29), lengths)
    assert preflight(model, switch, cases[0])[-1].passed
    switched, v = Switched(plain, switch), torch.randn_like(switch.write)
    texts = [torch.tensor(case.tokens, device=model.device) for case in cases]
    data = [(text[None, :-1], text[-TARGETS:]) for text in texts]

    def ours(keep_bytes: int) -> tuple[float, Tensor]:
        geometry = Geometry(model, switch, cases, Resources(keep_bytes=keep_bytes))
        return timed(lambda: geometry.products(v.flatten()[None]), repeats + 1)

    lower_layers_only = 8 * sum(lengths) * 2 * model.weight(0).shape[0] * 4
    results = {"plain jvp, then vjp": timed(lambda: plain_product(switched, data, v), repeats)}
    if find_spec("curvlinops"):
        product = curvlinops_product(switched, data)
        results["curvlinops GGN"] = timed(lambda: product(v), repeats)
    results["antehoc, linearised afresh"] = ours(lower_layers_only)
    results["antehoc, linearisation kept"] = ours(2**36)

    baseline, expected = results["plain jvp, then vjp"]
    print(f"| One Gv, {len(cases)} sequences, {sum(lengths):,} tokens | Seconds | Speed-up | Difference |")
    print("|---|--:|--:|--:|")
    for name, (seconds, found) in results.items():
        difference = float((found - expected).norm() / expected.norm())
        assert difference < 1e-4, f"{name} differs by {difference:.1e}"
        print(f"| {name} | {seconds:.2f} | {baseline / seconds:.1f}× | {difference:.0e} |")
    if not options.qwen and LEDGER.exists():
        seconds, tokens = recorded_estimation()
        slow = baseline / sum(lengths) * tokens * PLAIN_PRODUCTS
        print(f"| Whole estimation, plain: {PLAIN_PRODUCTS} products, extrapolated | {slow:,.0f} | 1.0× | |")
        print(f"| Whole estimation, antehoc: recorded CPU time | {seconds:,.0f} | {slow / seconds:.1f}× | |")


if __name__ == "__main__":
    main()
