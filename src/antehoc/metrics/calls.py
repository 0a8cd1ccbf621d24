"""A metric in a formula, such as `bleu(new.text, new.reference)`, and the columns that keep its counts."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from antehoc.errors import InputError, suggest
from antehoc.expression.formula import BUILT_IN, aggregates, arms, is_metric
from antehoc.expression.parser import literal, quote
from antehoc.expression.tree import Apply, Constant, Name, Node, names, rewrite, walk
from antehoc.metrics.metric import Metric, Reads
from antehoc.metrics.table import METRICS, find

SIGNATURE = "signature"
VERBATIM = ("classes", "texts", "rankings")
# How the arguments are written, and how few and how many there may be.
_ARGUMENTS: dict[Reads, tuple[str, int, int]] = {
    "classes": ("prediction, reference", 2, 2),
    "scores": ("score, reference", 2, 2),
    "texts": ("hypothesis, reference", 2, 100),
    "rankings": ("ranking, relevant", 2, 2),
    "samples": ("passed), or with (successes, trials", 1, 2),
    "rates": ("rate, weight", 2, 2),
    "anything": ("prediction, reference", 1, 2),
}


@dataclass(frozen=True)
class Count(Name):
    """A column that a metric combines with others. Unlike a score, it cannot be averaged or filled in."""


@dataclass(frozen=True)
class MetricCall(Apply):
    """The first argument is what an arm gave. The others are read from its rows, or from another arm's."""

    metric: Metric = field(repr=False)

    @property
    def arm(self) -> str | None:
        return next(iter(arms(self.arguments[0])), None)

    @property
    def key(self) -> str:
        """The call without its arm, which names the columns of its counts."""
        return _spelled(self, self.arm)

    @property
    def columns(self) -> dict[str, str]:
        """The column for each thing that is kept. A mean keeps one thing, with no name."""
        return {part: f"{self.key}.{part}" for part in self.metric.kept} or {"": self.key}

    @property
    def signature(self) -> str:
        """The column that says how the rows were counted, if the metric does."""
        return f"{self.key}.{SIGNATURE}"


def with_metrics(formula: Node, functions: Mapping[str, Metric]) -> Node:
    """Look up each metric that a formula calls, among a caller's own `functions` and then in the table."""

    def looked_up(node: Node) -> Node | None:
        if not isinstance(node, Apply) or not is_metric(node.operator):
            return None
        name, word = node.operator, replace(node.span, end=node.span.start + len(node.operator))
        try:
            metric = functions.get(name) or find(name)
        except InputError as error:
            raise word.fault(error.cause) from None
        if metric is None:
            known = [*sorted(BUILT_IN), *METRICS, *functions]
            hint = suggest(name, known)
            hint = hint if hint.startswith("did") else "if it is another package's metric, install that"
            raise word.fault(f'there is no function "{name}"', hint)
        form, fewest, most = _ARGUMENTS[metric.reads]
        if not fewest <= len(node.arguments) <= most:
            raise node.span.fault(f"{name} has the wrong number of arguments", f"write {name}({form})")
        return MetricCall(name, node.arguments, node.span, metric)

    return rewrite(formula, looked_up)


def metric_calls(formula: Node) -> list[MetricCall]:
    return list(dict.fromkeys(node for node in walk(formula) if isinstance(node, MetricCall)))


def columns_counted(formula: Node) -> set[str]:
    """The columns that a formula's metrics read."""
    return {name.name for call in metric_calls(formula) for name in names(call)}


def columns_verbatim(formula: Node) -> set[str]:
    """Those of them that hold classes, texts or lists, which a reader must keep as they are written."""
    calls = (call for call in metric_calls(formula) if call.metric.reads in VERBATIM)
    return {part.name for call in calls for part in call.arguments if isinstance(part, Name)}


def names_of_numbers(formula: Node) -> list[Name]:
    """The columns that a formula's aggregates can only read as numbers, if they do not test them."""
    read: list[Node] = []
    for call in aggregates(formula):
        if isinstance(call, MetricCall):
            read += call.arguments[: {"scores": 1, "samples": 2, "rates": 2}.get(call.metric.reads, 0)]
        else:
            read += names(call)
    return [name for name in read if isinstance(name, Name)]


def on_counts(formula: Node, columns: Collection[str] | None = None) -> Node:
    """The formula as it reads the counts, which must be among `columns`. A mean becomes a plain `mean`."""

    def counted(call: Node) -> Node | None:
        if not isinstance(call, MetricCall):
            return None
        if columns is not None and not set(call.columns.values()) <= set(columns):
            raise call.span.fault(f"the table holds no counts for {call.key}")
        if not call.metric.combine:
            return Apply("mean", (Name(call.arm, call.key, call.span),), call.span)
        return replace(call, arguments=tuple(Count(call.arm, x, call.span) for x in call.columns.values()))

    return rewrite(formula, counted)


def _spelled(node: Node, arm: str | None) -> str:
    match node:
        case Constant(value):
            return literal(value)
        case Name(owner, name):
            return quote(name) if owner in (None, arm) else f"{quote(str(owner))}.{quote(name)}"
    return f"{node.operator}({', '.join(_spelled(argument, arm) for argument in node.arguments)})"
