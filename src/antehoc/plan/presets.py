"""The standard verdicts, written out as ordinary rules."""

from antehoc.expression.formula import is_ratio, linear, no_effect, probabilities
from antehoc.expression.parser import quote
from antehoc.expression.tree import Node
from antehoc.plan.section import PlanError
from antehoc.plan.verdict import INCONCLUSIVE, Rule, Verdict


def expand(verdict: Verdict, formula: Node) -> Verdict:
    """Fill in what a verdict leaves to defaults, given the formula of the contrast that it is on."""
    if verdict.expanded:
        return verdict
    if verdict.null is None:
        verdict = verdict.model_copy(update={"null": _default_null(verdict, formula)})
    if verdict.preset == "robust_gain":
        _check_gain(verdict, formula)
        verdict = verdict.model_copy(update={"better": "higher"})
    elif verdict.preset == "difference":
        if verdict.better:
            raise PlanError(("better",), 'difference takes no side; to take one, use preset = "equivalence"')
    elif verdict.preset and verdict.better is None:
        raise PlanError(("better",), 'say which way the contrast is better: "higher" or "lower"')
    _check_margin(verdict)
    if verdict.preset is None:
        return verdict
    rules = [
        rule.model_copy(update={"reading": verdict.readings.get(rule.label, rule.reading)})
        for rule in _PRESETS[verdict.preset](verdict, quote(str(verdict.on)))
    ]
    return verdict.model_copy(update={"rules": tuple(rules), "margin": verdict.bounds, "expanded": True})


def _default_null(verdict: Verdict, formula: Node) -> float:
    """A ratio of positive scores is always above 0, so comparing it with 0 would always name a winner."""
    alike = no_effect(formula)
    if alike is not None and (alike == 1 or is_ratio(formula) or probabilities(formula)):
        return alike
    if (
        is_ratio(formula)
        and verdict.preset in ("equivalence", "difference", "non_inferiority")
        and not isinstance(verdict.margin, tuple)
    ):
        raise PlanError(("null",), "say what this ratio is when there is no effect, such as null = 1")
    return 0.0


def _check_margin(verdict: Verdict) -> None:
    margin, null = verdict.margin, verdict.null or 0.0
    if margin is None:
        if verdict.preset == "non_inferiority":
            raise PlanError(("margin",), "non_inferiority needs the largest loss that you would accept")
    elif isinstance(margin, tuple):
        if not margin[0] <= null <= margin[1]:
            raise PlanError(("margin",), f"the margin must contain no effect, which is {null:g}; see `null`")
    elif null == 1:
        raise PlanError(("margin",), "for a ratio, give both ends, such as [0.8, 1.25]")
    elif margin == 0:
        raise PlanError(("margin",), "a margin of 0 holds nothing; give a wider one, or none")
    elif margin < 0 and (verdict.preset, verdict.better, null) != ("non_inferiority", "higher", 0):
        raise PlanError(("margin",), "one number is a distance from no effect, so it is positive")


def _check_gain(verdict: Verdict, formula: Node) -> None:
    if (form := linear(formula)) is None or not form.of_means:
        raise PlanError(("on",), "robust_gain needs each unit's gain, so give it a difference of means")
    if verdict.better == "lower":
        raise PlanError(("better",), "robust_gain judges a gain; turn the contrast round so higher is better")
    if verdict.margin is not None or verdict.null:
        raise PlanError(("null" if verdict.null else "margin",), "robust_gain compares the gain with 0 only")


def _equivalence(verdict: Verdict, on: str) -> list[Rule]:
    above, below = f"{on}.low > {verdict.null!r}", f"{on}.high < {verdict.null!r}"
    better, worse = (above, below) if verdict.better == "higher" else (below, above)
    superior = Rule(when=better, label="SUPERIOR", reading="Better: the whole interval is on the good side.")
    inferior = Rule(when=worse, label="INFERIOR", reading="Worse: the whole interval is on the bad side.")
    undecided = Rule(label=INCONCLUSIVE, reading="These data cannot tell whether it is better or worse.")
    if verdict.bounds is None:
        return [superior, inferior, undecided]

    low, high = verdict.bounds
    inside = _inside(verdict.bounds, on)
    past = f"{on}.value >= {high!r}" if verdict.better == "higher" else f"{on}.value <= {low!r}"
    return [
        _qualified(superior, past, "substantial", "Better, and the estimate reaches the margin."),
        _qualified(superior, inside, "small", "Better, but by less than the margin."),
        superior,
        _qualified(inferior, inside, "small", "Worse, but by less than the margin."),
        inferior,
        *_undirected(inside),
    ]


def _difference(verdict: Verdict, on: str) -> list[Rule]:
    """As `_equivalence`, for a score that is better in no known direction."""
    above, below = f"{on}.low > {verdict.null!r}", f"{on}.high < {verdict.null!r}"
    higher = Rule(when=above, label="HIGHER", reading="Higher: the whole interval is above no effect.")
    lower = Rule(when=below, label="LOWER", reading="Lower: the whole interval is below no effect.")
    if verdict.bounds is None:
        reading = "These data cannot tell whether it is higher or lower."
        return [higher, lower, Rule(label=INCONCLUSIVE, reading=reading)]

    inside = _inside(verdict.bounds, on)
    return [
        _qualified(higher, inside, "small", "Higher, but by less than the margin."),
        higher,
        _qualified(lower, inside, "small", "Lower, but by less than the margin."),
        lower,
        *_undirected(inside),
    ]


def _inside(bounds: tuple[float, float], on: str) -> str:
    return f"{on}.low >= {bounds[0]!r} and {on}.high <= {bounds[1]!r}"


def _undirected(inside: str) -> list[Rule]:
    """The last rules, for an interval that holds no effect."""
    return [
        Rule(when=inside, label="EQUIVALENT", reading="Any difference is within the margin."),
        Rule(label=INCONCLUSIVE, reading="These data allow both no effect and one beyond the margin."),
    ]


def _qualified(rule: Rule, also: str, qualifier: str, reading: str) -> Rule:
    return Rule(when=f"{rule.when} and {also}", label=rule.label, qualifier=qualifier, reading=reading)


def _non_inferiority(verdict: Verdict, on: str) -> list[Rule]:
    assert verdict.bounds is not None
    limit = verdict.bounds[0 if verdict.better == "higher" else 1]
    above, below = f"{on}.low > {limit!r}", f"{on}.high < {limit!r}"
    better, worse = (above, below) if verdict.better == "higher" else (below, above)
    return [
        Rule(when=better, label="NON_INFERIOR", reading="Any loss is smaller than the margin."),
        Rule(when=worse, label="INFERIOR", reading="Worse by more than the margin."),
        Rule(label=INCONCLUSIVE, reading="These data cannot tell whether the loss is within the margin."),
    ]


def _robust_gain(_: Verdict, on: str) -> list[Rule]:
    gain = f"{on}.value > 0 and {on}.low > 0"
    robust = f"{on}.not_worse >= 0.75 and {on}.worst_leave_one_out > 0 and {on}.top_share <= 0.5"
    return [
        Rule(when=f"{on}.value < 0 and {on}.high < 0", label="HARMFUL", reading="A loss, not a gain."),
        Rule(
            when=f"{gain} and {robust} and seals_intact",
            label="SUPPORTED",
            reading="A gain that most units share and that no single unit carries.",
        ),
        Rule(when=gain, label="PARTIAL", reading="A gain on average, but not a robust one.", explain=True),
        Rule(label="NOT_ESTABLISHED", reading="These data do not establish a gain."),
    ]


_PRESETS = {
    "equivalence": _equivalence,
    "difference": _difference,
    "non_inferiority": _non_inferiority,
    "robust_gain": _robust_gain,
}
