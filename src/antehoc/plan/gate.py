"""The `gate` key of a stage, and the settings of the convergence rule."""

import json
import re
from pathlib import Path
from typing import Any, Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from antehoc.errors import InputError
from antehoc.plan.faults import validated
from antehoc.plan.section import PlanError, Section

# What the words of a metric's name say of it, for the gate and for `compare`.
_SHARE_WORDS = {
    *("acc", "accuracy", "top1", "top5", "precision", "recall", "f1", "auc", "auroc", "auprc", "mcc", "r2"),
    *("ap", "map", "map50", "iou", "miou", "dice", "ssim", "ndcg", "mrr"),
    *("bleu", "rouge", "rouge1", "rouge2", "rougel", "success"),
}
_SCORE_WORDS = {*_SHARE_WORDS, "psnr", "score", "reward", "return"}
_LOSS_WORDS = {"loss", "error", "err", "brier"}
_COST_WORDS = {
    *_LOSS_WORDS,
    *("errors", "wrong", "incorrect", "failed", "failure", "failures", "regret", "toxicity", "hallucination"),
    *("mae", "mse", "rmse", "rmsle", "mape", "smape", "crps", "distance", "fid", "kid", "lpips"),
    *("nll", "logloss", "entropy", "crossentropy", "bce", "kl", "perplexity", "ppl", "bpb", "bpc", "ece"),
    *("wer", "cer", "ter", "der", "eer", "fpr", "fnr"),
    *("cost", "latency", "time", "runtime", "duration", "elapsed", "seconds", "ms", "memory", "tokens"),
}
# Better when higher, though no training curve goes by these names.
_GRADE_WORDS = {
    *("safe", "harmless"),
    *("correct", "right", "em", "match", "includes", "pass", "passed", "passes", "passing", "solved"),
    *("resolved", "successful", "succeeded", "successes", "win", "wins", "won", "winrate", "hit", "hits"),
    *("chrf", "meteor", "comet", "bertscore", "rougelsum", "mc1", "mc2", "loglikelihood", "elo", "rating"),
    *("scores", "rewards", "returns", "accuracies"),
}
# Beside a score's word, these may turn it round: "not_correct", "attack_success", "bias_score".
_TURNING_WORDS = {
    *("not", "no", "non", "neg", "negative", "false", "fail", "miss", "drop", "gap", "diff", "std", "rank"),
    *("attack", "jailbreak", "harm", "harmful", "harmfulness", "toxic", "unsafe", "refusal", "risk", "bias"),
    *("penalty", "anomaly", "forget", "forgetting", "leak", "leakage", "hack", "hacking", "deception"),
}
_SIGNED_WORDS = {
    *("reward", "rewards", "return", "returns", "advantage", "diff", "difference", "delta", "gain", "margin"),
    *("change", "logit", "logprob", "loglikelihood", "corr", "correlation", "mcc", "r2", "kappa", "cosine"),
    *("sentiment", "polarity", "preference"),
}
_UNBOUNDED_WORDS = {
    *("reward", "rewards", "return", "returns", "count", "steps", "length", "loss", "regret", "nll", "kl"),
    *("mae", "mse", "rmse", "distance", "fid", "entropy", "perplexity", "ppl", "bpb", "bpc"),
    *("cost", "latency", "time", "runtime", "duration", "elapsed", "seconds", "ms", "memory", "tokens"),
}


def words(name: str) -> set[str]:
    """The words in the name of a series or a file.

    >>> sorted(words("metrics/ValLoss_epoch"))
    ['epoch', 'loss', 'metrics', 'val']
    """
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", name).casefold()
    return {"loss" if word == "losses" else word for word in re.findall(r"[^\W_]+", spaced)}


def looks_like_score(metric: str) -> bool:
    """Whether the name says that higher is better, so that judging it as a loss would invert the answer."""
    return bool(words(metric) & _SCORE_WORDS) and not words(metric) & {*_LOSS_WORDS, "neg", "negative"}


def looks_like_cost(metric: str) -> bool:
    """Whether lower may well be better. A name cannot settle it: "error_free" has the same word."""
    return bool(words(metric) & _COST_WORDS)


def says_higher_is_better(metric: str) -> bool:
    """Whether the name leaves no doubt of it.

    >>> [says_higher_is_better(name) for name in ("acc_norm", "is_correct", "refused", "toxicity_score")]
    [True, True, False, False]
    """
    found = words(metric)
    return bool(found & {*_SCORE_WORDS, *_GRADE_WORDS}) and not found & {*_COST_WORDS, *_TURNING_WORDS}


def looks_signed(metric: str) -> bool:
    """Whether −1 is an ordinary value of it."""
    return bool(words(metric) & _SIGNED_WORDS)


def looks_unbounded(metric: str) -> bool:
    """Whether it is no share of anything, so that 0.9 beside 40 need not be a slip."""
    return bool(words(metric) & _UNBOUNDED_WORDS) and not looks_like_share(metric)


def looks_like_share(metric: str) -> bool:
    """Whether some tools report it from 0 to 1, and others from 0 to 100."""
    return bool(words(metric) & {*_SHARE_WORDS, "wer", "cer", "em", "match", "correct"})


RuleName = Literal["checked", "plain"]
Restart = Literal["retry", "phase", "run"]
RESTARTS = get_args(Restart)


class Cutoffs(Section):
    passing: float = Field(alias="pass")
    """A run whose relative decrease reaches this passes."""
    warning: float
    """A run whose relative decrease is under this fails."""

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.warning > self.passing:
            raise ValueError(f"warning ({self.warning:g}) must not be above pass ({self.passing:g})")
        return self

    @classmethod
    def at(cls, passing: float, warning: float) -> Self:
        return cls.model_validate({"pass": passing, "warning": warning})


DEFAULT_CUTOFFS = Cutoffs.at(0.0017, 0.0)


class _Settings(Section):
    rule: RuleName = "checked"
    """With "plain", only the relative decrease counts, and divergence is just reported."""
    block: int = Field(default=3, ge=1)
    """How many points are averaged at each end of a curve."""
    rebound: bool = True
    """Whether to mark down a run that learned and then gave it back."""
    max_failed: int = Field(default=0, ge=0)
    """How many runs may fail before the gate holds."""
    higher_is_better: bool = False
    """The metric should rise, as an accuracy or a reward does."""
    signed: bool = False
    """The metric is a loss that can be negative."""


class Rule(_Settings):
    """All that judging needs besides the curves."""

    cutoffs: Cutoffs = DEFAULT_CUTOFFS

    @property
    def is_checked(self) -> bool:
        return self.rule == "checked"

    @property
    def is_positive_loss(self) -> bool:
        return not (self.higher_is_better or self.signed)

    @classmethod
    def from_options(cls, **options: Any) -> Self:
        """A rule from a caller's arguments; `cutoffs` may name a file."""
        source = options.pop("cutoffs", None) or DEFAULT_CUTOFFS
        if isinstance(source, str | Path):
            source = read_cutoffs(Path(source), validated(cls, options).block)
        return validated(cls, {**options, "cutoffs": source})


class Gate(_Settings):
    """Judges the training curves of an earlier stage. HOLD stops the study."""

    curves: str
    """The stage whose cells hold the training logs."""
    metric: str | tuple[str, ...] | None = None
    """The series to judge; `*` matches several. Default: the held-out loss, if one series clearly is it."""
    restart: Restart | None = None
    """What steps that start again mean: a "retry", the next "phase", or another "run". Default: refuse."""
    experiment: str | None = None
    """Only the runs of this MLflow experiment or W&B project; `*` is a wildcard."""
    name: str | None = None
    """Only the runs, in a cell's folder, whose name contains this or matches it with `*`."""
    watch: bool = False
    """Follow the logs while that stage runs, and stop the study once too many runs have failed for good."""
    cutoffs: Cutoffs | str = DEFAULT_CUTOFFS
    """`{ pass = …, warning = … }`, or a file from `antehoc calibrate`, which is read at freezing."""

    @field_validator("cutoffs", mode="wrap")
    @classmethod
    def _numbers_or_file(cls, given: Any, _: Any) -> Cutoffs | str:
        # Left to the union, a mistake in the table would also be reported as "not a string".
        return given if isinstance(given, str) else Cutoffs.model_validate(given)

    @model_validator(mode="after")
    def _require_direction_of_score(self) -> Self:
        score = next(filter(looks_like_score, self.metrics), None)
        if score and "higher_is_better" not in self.model_fields_set:
            raise PlanError(("metric",), f'"{score}" looks like a score; set higher_is_better')
        return self

    @property
    def metrics(self) -> tuple[str, ...]:
        return (self.metric,) if self.metric and isinstance(self.metric, str) else tuple(self.metric or ())

    def resolved(self, folder: Path) -> Self:
        """This gate with the numbers of its cut-offs file in place of the file's name."""
        if isinstance(self.cutoffs, Cutoffs):
            return self
        return self.model_copy(update={"cutoffs": read_cutoffs(folder / self.cutoffs, self.block)})

    @property
    def settings(self) -> Rule:
        """The rule of a resolved gate."""
        return Rule(**{name: getattr(self, name) for name in Rule.model_fields})


def read_cutoffs(path: Path, block: int) -> Cutoffs:
    """Read what `calibrate` wrote, for use with blocks of `block` points."""
    if path.is_dir():
        path /= "cutoffs.json"
    if not path.is_file():
        raise InputError(f"{path}: there is no such cut-offs file; `antehoc calibrate` writes one")
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not JSON ({error}); run `antehoc calibrate`") from None
    if not isinstance(document, dict) or not {"pass", "warning"} <= document.keys():
        raise InputError(f'{path}: cut-offs need the keys "pass" and "warning"; run `antehoc calibrate`')
    if str(document.get("block", block)) != str(block):
        raise InputError(
            f"{path}: these cut-offs are for block {document['block']}, not {block}; "
            "use that block or calibrate again"
        )
    return validated(Cutoffs, {key: document[key] for key in ("pass", "warning")}, str(path))
