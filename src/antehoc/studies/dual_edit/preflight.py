"""Check, before trusting them, that the model's kernels differentiate correctly."""

from dataclasses import dataclass
from math import isfinite

import torch
from torch import Tensor

from antehoc.studies.dual_edit.geometry import Geometry, Resources
from antehoc.studies.dual_edit.kernels import Kernels, differentiable
from antehoc.studies.dual_edit.linearisation import Linearisation, adding
from antehoc.studies.language.cases import Case, Resumable, batches
from antehoc.studies.language.edits import RankOne
from antehoc.studies.language.model import LanguageModel

_PRODUCT_TOLERANCE = 1e-3
_PROBES = 4


@dataclass(frozen=True)
class Preflight:
    kernels: Kernels
    passed: bool
    gradient_norms: tuple[float, ...] = ()
    """Of the summed target logits, at each edited layer's output."""
    errors: tuple[float, ...] = ()
    """For each step, the central difference's distance from the autodiff JVP, relative to the JVP."""
    product_error: float | None = None
    """How far `vᵀ(Gw)` is from `gram`'s `vᵀGw`, relative. A solver's residuals are no truer than this."""
    failure: str = ""
    """What was raised, if the kernels could not be differentiated at all."""


def preflight(
    model: LanguageModel,
    switch: RankOne,
    case: Case,
    steps: tuple[float, ...] = (1e-3, 1e-2),
    tolerance: float = 1e-2,
) -> list[Preflight]:
    """Try the installed kernels and, if they fail, PyTorch's plain ones. The last attempt decides."""
    run = Resumable(model, batches(model, [case])[0], min(switch.layers))
    attempts = []
    for kernels in ("installed", "plain"):
        try:
            with differentiable(model, kernels):
                norms, errors = _gradient_norms(run, switch), _difference_errors(run, switch, steps)
            product = _product_error(Geometry(model, switch, [case], Resources(kernels)), switch)
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            attempts.append(Preflight(kernels, passed=False, failure=str(error).partition("\n")[0]))
            continue
        passed = all(isfinite(norm) and norm > 0 for norm in norms) and all(e <= tolerance for e in errors)
        passed = passed and product <= _PRODUCT_TOLERANCE
        attempts.append(Preflight(kernels, passed, norms, errors, product))
        if passed:
            break
    return attempts


def _product_error(geometry: Geometry, switch: RankOne) -> float:
    """On `u` and a few random directions. `gram` has no backward pass, so it shares few faults with `Gv`."""
    u = switch.write.flatten().cpu().double()
    random = torch.randn(_PROBES, len(u), dtype=u.dtype, generator=torch.Generator().manual_seed(0))
    vectors = torch.nn.functional.normalize(torch.cat([u[None], random]))
    expected = geometry.gram(vectors)
    return float((geometry.products(vectors) @ vectors.T - expected).norm() / expected.norm())


def _gradient_norms(run: Resumable, switch: RankOne) -> tuple[float, ...]:
    linear = Linearisation(run, switch.layers, lambda _, activation: torch.ones_like(activation[..., 0]))
    at_labels = torch.zeros_like(linear.probabilities).scatter(-1, run.batch.labels[:, None], 1.0)
    by_layer = linear.pull_by_position(at_labels).chunk(len(switch.layers), dim=-1)
    return tuple(float(gradient.norm()) for gradient in by_layer)


def _difference_errors(run: Resumable, switch: RankOne, steps: tuple[float, ...]) -> tuple[float, ...]:
    """Move the first edited layer's output `h` along `u` at the targets, by each step times `‖h‖`."""
    model, batch, first = run.model, run.batch, switch.layers[:1]
    u = switch.write[0].to(model.device)
    at_targets = torch.zeros(batch.inputs.shape, device=model.device)
    at_targets[batch.rows, batch.positions] = 1

    outputs: list[Tensor] = []
    with model.projection(first[0]).register_forward_hook(lambda _, __, output: outputs.append(output)):
        run.logits()
    scale = float(outputs[0][batch.rows, batch.positions].norm())

    def moved(distance: float) -> Tensor:
        with adding(model, first, lambda *_: distance * at_targets[..., None] * u):
            return run.logits().double()

    exact = Linearisation(run, first, lambda *_: at_targets).push(u)
    differences = ((moved(step * scale) - moved(-step * scale)) / (2 * step * scale) for step in steps)
    return tuple(float((difference - exact).norm() / exact.norm()) for difference in differences)
