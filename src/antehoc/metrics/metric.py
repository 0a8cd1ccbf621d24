"""What a metric is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from antehoc.errors import require_extra

if TYPE_CHECKING:
    from antehoc.stats.measures import Measuring

Reads = Literal["classes", "scores", "texts", "rankings", "samples", "rates", "anything"]


@dataclass(frozen=True, eq=False)
class Metric:
    """Rows are counted once, on their way in. From then on, as in a record, only the counts are needed.

    >>> exact = Metric(lambda hypothesis, reference: hypothesis == reference, reads="texts", better="higher")
    """

    count: Callable[..., Any]
    """From the predictions and references, as Polars series, to a number for each row.

    With `kept`, it gives a mapping from those names to such columns. Text under "signature" says how
    the rows were counted. A metric whose name ends in K is also given `k=`.
    """
    reads: Reads
    """The kind of its columns, which tells `compare` what they are usually called."""
    better: Literal["higher", "lower"] | None
    """None if only the user can say."""
    kept: tuple[str, ...] = ()
    """The columns that `combine` needs."""
    combine: "Measuring | None" = None
    """From those columns to the metric. Without it, the metric is the mean of the rows' numbers."""
    bounds: tuple[float, float] | None = None
    """The lowest and highest value that it can take."""
    check: Callable[..., None] | None = None
    """Given one arm's columns, it raises an `InputError` if they cannot be what was meant."""
    leverage: Callable[..., float] | None = None
    """From the kept columns to how far one row of a rare class could move it; 0 if no class is rare."""
    extra: tuple[str, ...] = ()
    """The extra of antehoc that `count` needs, and then its modules."""
    k: int | None = None
    """The number in its name, which `find` fills in."""

    def __post_init__(self) -> None:
        if bool(self.kept) != bool(self.combine):
            raise TypeError("a metric has both `kept` and `combine`, or neither")

    def require_installed(self) -> None:
        if self.extra:
            require_extra(*self.extra)
