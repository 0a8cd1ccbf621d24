"""Simulated experiments for each family of metrics. A batch holds what the metric keeps for each row."""

from functools import cache, partial

import numpy as np
from populations import MEAN, Batch, Contrast, Population, clustered, crossed, plain, stratified
from scipy import stats

from antehoc.metrics import find
from antehoc.stats import Corpus, Design, Statistic, point_value

EXPERIMENTS = 1000  # where each needs resamples
LARGE = 400_000  # rows, whose value stands for the truth


def difference(name):
    metric = find(name)

    def statistic(*columns):
        halves = columns[: len(metric.kept)], columns[len(metric.kept) :]
        return Statistic.difference(
            *(Corpus(name, half, metric.combine, metric.bounds, metric.leverage) for half in halves)
        )

    return Contrast(statistic, None)


def population(name, rows, layout=plain, skipped=(400,), **options):
    """`rows(generator, luck, skill)` gives an arm's columns; `generator` repeats itself for the other arm.

    `luck` is standard normal, and half of its variance is shared by the arms. `layout` gives some of
    the rest to clusters, items or seeds.
    """
    contrast = difference(name) if find(name).combine else MEAN

    def scores(generator, experiments, design, effects, differ):
        effects = [*effects, (np.arange(design.rows), 0.5 - sum(share for _, share in effects))]
        luck = np.sqrt(0.5) * generator.normal(size=(1, experiments, design.n))[..., design.units]
        for codes, share in effects:
            luck = (
                luck + np.sqrt(share) * generator.normal(size=(2, experiments, codes.max() + 1))[..., codes]
            )
        seed = generator.integers(2**32)
        arms = (
            rows(Items(seed, experiments, design), luck[arm], 0.5 * (differ and not arm)) for arm in (0, 1)
        )
        return np.stack([column for arm in arms for column in arm], axis=1).astype(float)

    @cache
    def truth():
        [columns] = scores(np.random.default_rng(0), 1, Design(LARGE), [], True)
        return point_value(contrast.statistic(*columns), Design(LARGE))

    def draw(generator, experiments, n, differ):
        design, effects = layout(n)
        return Batch(
            scores(generator, experiments, design, effects, differ), truth() if differ else 0.0, design
        )

    return Population(
        draw, contrast, experiments=4000 if contrast is MEAN else EXPERIMENTS, skipped=skipped, **options
    )


class Items:
    """Draws what belongs to an item, and so is the same in every arm and seed."""

    def __init__(self, seed, experiments, design):
        self.generator, self.shape, self.units = (
            np.random.default_rng(seed),
            (experiments, design.n),
            design.units,
        )

    def __getattr__(self, law):
        return lambda *given, **named: getattr(self.generator, law)(*given, size=self.shape, **named)[
            :, self.units
        ]


def classes(shares):
    """A wrong answer is drawn from the classes' shares. Rarer classes are harder."""

    def rows(items, luck, skill):
        true, confused = (items.choice(len(shares), p=shares) for _ in range(2))
        return np.where(luck + skill + 0.5 > true / len(shares), true, confused), true

    return rows


def positives(share):
    def rows(items, luck, skill):
        true = items.random() < share
        predicted = luck + (2 + skill) * true > stats.norm.isf(share)
        return predicted & true, 1 * predicted + true

    return rows


def scored(share, separation=1.2):
    def rows(items, luck, skill):
        true = items.random() < share
        return luck + (separation + skill) * true, true

    return rows


def chances(items, luck, skill):
    """Overconfident, and the better arm less so."""
    true = items.random() < 0.5
    return 1 / (1 + np.exp(-(2.5 - 2 * skill) * (luck + true - 0.5))), true


def calibration(items, luck, skill):
    chance, true = chances(items, luck, skill)
    return np.floor(10 * chance), true - chance


def squared_errors(items, luck, skill):
    return [np.subtract(*chances(items, luck, skill)) ** 2]


def lengths(items):
    return np.ceil(items.lognormal(2.7, 0.7)) + 4


def translations(items, luck, skill):
    length, right = lengths(items), stats.norm.cdf(0.3 + 0.5 * (luck + skill))
    ngrams = [length - order for order in range(4)]
    matches = [np.round(count * right ** (order + 1)) for order, count in enumerate(ngrams)]
    return length, np.round(length * items.lognormal(0, 0.15)), *matches, *ngrams


def transcripts(items, luck, skill):
    """Most utterances have an error or two, and a few are wrong throughout."""
    length = lengths(items)
    return np.round(length * np.minimum(1.5, 0.05 * np.exp(-1.2 * (luck + skill)))), length


def reciprocal_ranks(items, luck, skill):
    rank = np.ceil(np.exp(1 - 1.5 * (luck + skill)))
    return [(rank <= 10) / rank]


def samples(items, luck, skill):
    """pass@3 from five samples."""
    failures = sum(items.normal() > 2 * (luck + skill) - 1 for _ in range(5))
    return [1 - failures * (failures - 1) * (failures - 2) / 60]


def opposed(draw, name):
    return Population(draw, difference(name), least_coverage=0, experiments=EXPERIMENTS, skipped=(8,))


def opposed_recalls(generator, experiments, n, differ):
    """Equal balanced accuracy, but one arm is the better on a class of 5%, and the other on the rest."""
    true = generator.choice(3, (experiments, n), p=[0.6, 0.35, 0.05])
    true[:, :3] = 0, 1, 2  # without some class, the metric would be another
    recalls = np.array([np.add([0.75, 0.75, 0.9], 0.1 * differ), [0.9, 0.9, 0.6]])
    luck = stats.norm.cdf(
        (generator.normal(size=true.shape) + generator.normal(size=(2, *true.shape))) / 2**0.5
    )
    new, old = np.where(luck < recalls[:, true], true, (true + 1) % 3)
    return Batch(1.0 * np.stack([new, true, old, true], axis=1), 0.1 * differ, Design(n))


def opposed_spreads(generator, experiments, n, differ):
    """Equal AUC, but one arm's few positives are far more spread out than the other's."""
    true = generator.random((experiments, n)) < 0.05
    spreads, distances = np.array([3, 0.5]), np.array([1.2 + 0.4 * differ, 1.2])
    noise = generator.normal(size=(2, *true.shape))
    new, old = np.where(true, (noise.T * spreads + distances * np.hypot(1, spreads)).T, noise)
    truth = np.subtract(*stats.norm.cdf(distances))
    return Batch(np.stack([new, true, old, true], axis=1), truth, Design(n))


def delong_width(batch):
    """The mean width of the 95% interval for a paired difference of AUCs (DeLong et al. 1988)."""
    widths = []
    for new, true, old, _ in batch.scores:
        sides = [true == 1, true == 0]
        if min(map(np.sum, sides)) > 1:
            placed = [
                np.subtract(*(stats.rankdata(x)[side] - stats.rankdata(x[side]) for x in (new, old)))
                / (~side).sum()
                for side in sides
            ]
            widths.append(2 * 1.959964 * np.sqrt(sum(each.var(ddof=1) / len(each) for each in placed)))
    return np.mean(widths) if widths else np.nan


EVEN, RARE = classes([0.4, 0.35, 0.25]), classes([0.6, 0.25, 0.1, 0.04, 0.01])
# Coverage is shown, but not promised: a small sample may lack a class or an interval, and ECE is biased.
biased = partial(population, least_coverage=0, skipped=(8,))
METRIC_POPULATIONS = {
    "macro_f1": population("macro_f1", EVEN),
    "macro_f1, rare classes": biased("macro_f1", RARE),
    "balanced_accuracy, rare classes": biased("balanced_accuracy", RARE),
    "balanced_accuracy, opposed": opposed(opposed_recalls, "balanced_accuracy"),
    "mcc, rare classes": population("mcc", RARE),
    "f1, 5% positive": biased("f1", positives(0.05)),
    "auc": population("auc", scored(0.4), reference="DeLong"),
    "auc, near 1": biased("auc", scored(0.4, 2.8)),
    "auc, 5% positive": biased("auc", scored(0.05)),
    "auc, opposed": opposed(opposed_spreads, "auc"),
    "average_precision": population("average_precision", scored(0.4)),
    "average_precision, 5% positive": biased("average_precision", scored(0.05)),
    "brier": population("brier", squared_errors),
    "ece": biased("ece", calibration),
    "bleu": population("bleu", translations),
    "wer": population("wer", transcripts),
    "mrr@10": population("mrr@10", reciprocal_ranks),
    "pass@3": population("pass@3", samples),
    "wer, clustered": population("wer", transcripts, clustered),
    "auc, clustered": population("auc", scored(0.4), clustered),
    "macro_f1, stratified": population("macro_f1", EVEN, stratified),
    "macro_f1, 3 seeds": population("macro_f1", EVEN, crossed(3)),
    "auc, 5 seeds": population("auc", scored(0.4), crossed(5)),
}
