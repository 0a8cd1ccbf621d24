"""The members that each JSON file of a record always has, whatever fields our classes gain.

Any other member came later. A plan stores it only where it differs from its default, and the audit
compares it only if the record has it, so a new field cannot fail an old record or change its digest.
"""

from typing import Any

Shape = dict[str, "Shape"]
"""Members by name, each with its own shape; `*` stands for names that a user chose.

A list has the shape of its items. An empty shape takes the value whole.
"""


def _members(names: str = "", **nested: Shape) -> Shape:
    return {name: {} for name in names.split()} | nested


def _each(shape: Shape) -> Shape:
    return {"*": shape}


_GATE_RULE = _members("block rebound max_failed higher_is_better signed", cutoffs=_members("pass warning"))

PLAN = _members(
    "title hypothesis disclosure family params sealed freeze freeze_packages ignore",
    results=_each(
        _members(
            "from rows files arm unit average_over cluster strata strata_weight missing optional_arms exact "
            "weight where rename keep"
        )
    ),
    contrast=_each(_members("value table where interval level about")),
    verdict=_each(
        _members(
            "preset on better margin null readings next expanded",
            requires=_members("when otherwise"),
            rules=_members("when label qualifier reading next explain"),
        )
    ),
    inference=_members("interval level resamples seed draws"),
    rehearsal=_members(
        "units pilot effect sd accuracies disagreement seed_sd seed_correlation on facts simulations"
    ),
    stage=_members(
        "name about run call matrix each when params env uses needs opens seals resumable if_affordable",
        gate=_GATE_RULE | _members("curves metric"),
        stop=_members("when reason"),
        slurm=_members("gpus cpus memory time partition account setup"),
    ),
    budget=_members(
        "wall except memory gpu gpu_memory gpu_keep_free",
        pool=_members("file wall"),
        shrink=_members("skip set"),
    ),
    approval=_members("signers"),
)

_PROVENANCE = _members("digest frozen_at", amendments=_members("version time post_hoc"))

_ESTIMATE = _members(
    "value low high n cause interval level construction not_worse worst_leave_one_out top_share "
    "aggregates means missing dropped effects draws_hash"
)
_JUDGE = _members("labelled partly_labelled worth value low high agreement correlation")

_FOUND = _members(
    contrasts=_each(_ESTIMATE),
    verdicts=_each(
        _members("label reading next qualifier cause worst_filling", trace=_members("when held label"))
    ),
)

_RANKINGS = _members(
    rankings=_each(
        _members(
            "separated n level test cause",
            systems=_members("name value low high rank rank_low rank_high could_be_best cost on_frontier"),
        )
    )
)

_FOUND_2 = _FOUND | _RANKINGS | _members(contrasts=_each(_ESTIMATE | _members("sizes", judge=_JUDGE)))

OUTCOME = {
    format: _PROVENANCE | _members(outcome=found, original=found)
    for format, found in {1: _FOUND, 2: _FOUND_2}.items()
}
"""By format."""

JUDGEMENT = _members(
    "decision notes",
    tally=_members("PASS WARNING FAIL ERROR"),
    runs=_members("run configuration seed metric points initial final rel_decrease status reason"),
    rule=_GATE_RULE,
)


def pruned(document: Any, shape: Shape, present: Any) -> Any:
    """A document less the members that are neither in its shape nor at the same place in `present`.

    Its members come in the shape's order, and the later ones after them, by name.

    >>> pruned({"low": 1, "new": 2, "newer": 3}, {"low": {}}, {"newer": 0})
    {'low': 1, 'newer': 3}
    """
    if shape and isinstance(document, dict):
        present = present if isinstance(present, dict) else {}
        names = document if "*" in shape else [*shape, *sorted(present.keys() - shape.keys())]
        return {
            name: pruned(document[name], shape.get(name, shape.get("*", {})), present.get(name))
            for name in names
            if name in document
        }
    if shape and isinstance(document, list | tuple):
        others = dict(enumerate(present)) if isinstance(present, list) else {}
        return [pruned(item, shape, others.get(index)) for index, item in enumerate(document)]
    return document
