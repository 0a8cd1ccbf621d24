"""How often rank ranges hold the true ranks, and a release check raises a false alarm, in simulations.

    python benchmarks/rank_coverage.py [--quick] [--only scores|votes|slices]

With honestboard installed, its per-system ranges stand beside antehoc's on right/wrong scores.
"""

from importlib.util import find_spec

import numpy as np
import polars as pl
from scipy.special import expit
from timing import options_parser, print_header, print_row

import antehoc
from antehoc.stats import Design, Mean, Statistic
from antehoc.stats.bradley_terry import Strengths, Votes
from antehoc.stats.pairwise import pair_tests
from antehoc.stats.stepdown import RankRanges

LEVEL = 0.95


def skills(systems, layout):
    """Each system's true skill. Every population's mean rises with it, and is equal where it is equal."""
    spaced = np.arange(systems) / systems
    return {
        "all tied": np.zeros(systems),
        "close": spaced * 1e-3,  # no ties, so an error in either direction counts
        "two tiers": (spaced >= 0.5) * 1.5,
        "spread": spaced * 3,
    }[layout]


def right_wrong(generator, skill, items=300):
    chance = expit(skill[:, None] + generator.normal(-1, 1.5, items))
    return (generator.random(chance.shape) < chance).astype(float), Design(items)


def shares(generator, skill, items=88):
    """Successes out of five trials."""
    chance = expit(skill[:, None] + generator.normal(-1, 2, items))
    return generator.binomial(5, chance) / 5, Design(items)


def skewed(generator, skill, items=50):
    """Every other system's noise is skewed, and three times as wide."""
    noise = generator.normal(size=(len(skill), items))
    noise[::2] = 3 * (generator.exponential(size=noise[::2].shape) - 1)
    return 2 * skill[:, None] + generator.normal(size=items) + noise, Design(items)


def clustered(generator, skill, clusters=20, size=15):
    liking = generator.normal(0, 0.7, (len(skill), clusters)) + generator.normal(size=clusters)
    chance = np.repeat(expit(skill[:, None] - 1 + liking), size, axis=1)
    design = Design(clusters * size, cluster=np.repeat(np.arange(clusters), size))
    return (generator.random(chance.shape) < chance).astype(float), design


def crossed(generator, skill, items=40, seeds=5):
    count = len(skill)
    effects = generator.normal(0, 0.2, (count, 1, seeds)) + generator.normal(0, 0.5, (count, items, 1))
    scores = 2 * skill[:, None, None] + effects + generator.normal(size=(count, items, seeds))
    item, seed = np.divmod(np.arange(items * seeds), seeds)
    return scores.reshape(count, -1), Design(items * seeds, item=item, seed=seed)


POPULATIONS = {
    "right/wrong, 300 items": right_wrong,
    "5 trials, 88 items": shares,
    "skewed, 50 items": skewed,
    "20 clusters": clustered,
    "40 items × 5 seeds": crossed,
}


def hold(low, high, skill):
    """Tied systems may take their ranks in any order, so each range must hold all of them."""
    first, last = 1 + (skill > skill[:, None]).sum(axis=1), (skill >= skill[:, None]).sum(axis=1)
    return bool(np.all((low <= first) & (last <= high)))


def ours(scores, design):
    tests = pair_tests([Statistic.of(Mean(row)) for row in scores], design)
    ranges = RankRanges.of(tests.p, LEVEL)
    return ranges.low, ranges.high, ranges.could_be_best


def honestboard(scores, _):
    from honestboard import Board

    board = Board(list(range(len(scores))), scores)
    rows = sorted(board.rank_summary(B=1000), key=lambda row: row["name"])
    return *(np.array([row[end] for row in rows]) for end in ("rank_lo", "rank_hi")), None


def simulate(method, draw, skill, experiments):
    generator = np.random.default_rng(0)
    held, kept, widths = [], [], []
    for _ in range(experiments):
        low, high, best = method(*draw(generator, skill))
        held.append(hold(low, high, skill))
        kept.append(best is not None and best[-1])
        widths.append(np.mean(high - low + 1))
    return f"{np.mean(held):.1%}", f"{np.mean(kept):.1%}", f"{np.mean(widths):.1f}"


def scores_table(experiments):
    rival = ["honestboard: all hold", "width"]
    print_header(
        "Scores", "Truth", "Systems", "All ranges hold", "Best is in the set", "Width", *rival, words=2
    )
    for name, draw in POPULATIONS.items():
        for layout in ("all tied", "close", "two tiers", "spread"):
            for systems in (5, 20, 100):
                skill, theirs = skills(systems, layout), ("", "", "")
                if draw is right_wrong and find_spec("honestboard"):
                    theirs = simulate(honestboard, draw, skill, experiments // 10)
                runs = experiments if systems < 100 else experiments // 2
                print_row(name, layout, systems, *simulate(ours, draw, skill, runs), *theirs[::2])


def draw_votes(generator, skill, prompts, each):
    """Each prompt suits some systems more than others. Two votes in five are ties, where that can be."""
    liking = skill + generator.normal(0, 0.6, (prompts, len(skill)))
    cluster = np.repeat(np.arange(prompts), each)
    left = generator.integers(len(skill), size=len(cluster))
    right = (left + generator.integers(1, len(skill), size=len(cluster))) % len(skill)
    chance = expit(liking[cluster, left] - liking[cluster, right])
    half_tie, drawn = 0.4 * np.minimum(chance, 1 - chance), generator.random(len(chance))
    won = ((drawn < chance - half_tie) * 1.0 + (drawn < chance + half_tie)) / 2
    return Votes(left, right, won, cluster)


def true_strengths(skill):
    """The fit to all prompts: every pair's chance, averaged over the likings by quadrature."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    left, right = np.triu_indices(len(skill), 1)
    chance = expit((skill[left] - skill[right])[:, None] + 0.6 * np.sqrt(2) * nodes) @ weights / weights.sum()
    return Strengths.of(Votes(left, right, chance)).theta


def votes_table(experiments):
    print_header("Truth", "Systems", "Clustered", "Intervals cover", "All ranges hold", "Best is in the set")
    for layout in ("all tied", "spread"):
        for systems in (5, 20, 59):
            skill, generator = skills(systems, layout), np.random.default_rng(0)
            truth, found = true_strengths(skill), {True: [], False: []}
            for _ in range(experiments):
                votes = draw_votes(generator, skill, prompts=13, each=690)
                for by_prompt, rows in found.items():
                    fit = Strengths.of(votes if by_prompt else Votes(votes.left, votes.right, votes.won))
                    (low, high), ranges = fit.ends(LEVEL), RankRanges.of(fit.p_values(), LEVEL)
                    covered = np.mean((low <= truth) & (truth <= high))
                    rows.append((covered, hold(ranges.low, ranges.high, skill), ranges.could_be_best[-1]))
            for by_prompt, rows in found.items():
                shown = (f"{share:.1%}" for share in np.mean(rows, axis=0))
                print_row(layout, systems, "by prompt" if by_prompt else "no", *shown)


def release(generator, broken):
    """Two runs on 20 tasks of 20 to 400 items, with a right/wrong metric and a skewed one."""
    task = np.repeat(np.arange(20), np.linspace(20, 400, 20).astype(int))
    difficulty = generator.normal(1.3, 3, len(task))
    for fall in (0, broken):
        correct = generator.random(len(task)) < expit(difficulty - fall * (task == 4))
        reward = difficulty + generator.exponential(size=len(task))
        yield pl.DataFrame({"id": np.arange(len(task)), "task": task, "correct": correct, "reward": reward})


def slices_table(experiments):
    """With no margin, any loss that is shown is an alarm. A margin only makes alarms rarer."""
    generator = np.random.default_rng(0)

    def checks(broken, count):
        for _ in range(count):
            yield antehoc.compare(*release(generator, broken), metric=["correct", "reward"], by="task")

    def leader_differs():
        scores = {f"m{at}": row for at, row in enumerate(right_wrong(generator, np.zeros(20))[0])}
        found = antehoc.compare(scores, baseline=max(scores, key=lambda name: scores[name].mean()))
        return any(each.verdict != "INCONCLUSIVE" for each in found)

    print_header("Truth", "Outcome", "Runs", "Rate", words=2)
    firsts = (check.slices[0] for check in checks(6, experiments // 10))
    for truth, outcome, hits in (
        ("no regression", "any alarm", (bool(check.regressions) for check in checks(0, experiments))),
        (
            "a task of 100 falls",
            "it is first, INFERIOR",
            (each.regressed and each.slice == "4" for each in firsts),
        ),
        (
            "20 equal systems",
            "one differs from the leader",
            (leader_differs() for _ in range(experiments // 2)),
        ),
    ):
        hits = list(hits)
        print_row(truth, outcome, len(hits), f"{np.mean(hits):.1%}")


def main():
    tables = {"scores": (scores_table, 2000), "votes": (votes_table, 500), "slices": (slices_table, 600)}
    parser = options_parser(__doc__)
    parser.add_argument("--only", choices=tables)
    options = parser.parse_args()
    for name, (table, experiments) in tables.items():
        if options.only in (None, name):
            table(20 if options.quick else experiments)
            print()


if __name__ == "__main__":
    main()
