"""What words say of a score: which way it is better, its sign and its scale, and whether it is true."""

import re

# A column of nothing but these words is read as truths.
TRUTHS = {"true": "1", "false": "0", "yes": "1", "no": "0"}

_SHARE_WORDS = {
    *("acc", "accuracy", "top1", "top5", "precision", "recall", "f1", "auc", "auroc", "auprc", "mcc", "r2"),
    *("ap", "map", "map50", "iou", "miou", "dice", "ssim", "ndcg", "mrr"),
    *("bleu", "rouge", "rouge1", "rouge2", "rougel", "success"),
}
_SCORE_WORDS = {*_SHARE_WORDS, "psnr", "score", "reward", "return"}
_LOSS_WORDS = {"loss", "error", "err", "brier"}
_FIT_WORDS = {*_LOSS_WORDS, "mae", "mse", "rmse", "nll", "logloss", "perplexity", "ppl", "wer", "cer", "fid"}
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


def says_lower_is_better(metric: str) -> bool:
    """Whether the name is that of a loss, with no word that could turn it round.

    >>> [says_lower_is_better(name) for name in ("val_loss", "neg_log_loss", "loss_drop", "error_free")]
    [True, False, False, False]
    """
    found = words(metric)
    turning = {*_SCORE_WORDS, *_GRADE_WORDS, *_TURNING_WORDS, *_SIGNED_WORDS, "free", "decrease", "reduction"}
    return bool(found & _FIT_WORDS) and not found & turning


def looks_right_or_wrong(metric: str) -> bool:
    """Whether it says that an item was got right, so that nothing lies below 0."""
    return bool(words(metric) & {"right", "pass", "passed", "passes", "solved", "resolved", "succeeded"})


def looks_signed(metric: str) -> bool:
    """Whether −1 is an ordinary value of it."""
    return bool(words(metric) & _SIGNED_WORDS)


def looks_unbounded(metric: str) -> bool:
    """Whether it is no share of anything, so that 0.9 beside 40 need not be a slip."""
    return bool(words(metric) & _UNBOUNDED_WORDS) and not looks_like_share(metric)


def looks_like_share(metric: str) -> bool:
    """Whether some tools report it from 0 to 1, and others from 0 to 100."""
    return bool(words(metric) & {*_SHARE_WORDS, "wer", "cer", "em", "match", "correct"})
