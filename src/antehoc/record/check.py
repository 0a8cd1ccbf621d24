"""What `check` finds."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from antehoc.notebook import Shown
from antehoc.plan.plan import Plan

if TYPE_CHECKING:
    from antehoc.rehearsal.scenarios import Rehearsed


@dataclass(frozen=True)
class Check(Shown):
    """What freezing the study now would fix."""

    plan: Plan
    digest: str
    copied: tuple[str, ...]
    hashed: tuple[str, ...]
    """Files that are frozen by their hash alone."""
    notes: tuple[str, ...]
    rehearsal: "Rehearsed | None"

    def to_json(self) -> dict[str, Any]:
        return {
            "title": self.plan.title,
            "digest": self.digest,
            "cells": {name: len(cells) for name, cells in self.plan.cells.items()},
            "copied": self.copied,
            "hashed": self.hashed,
            "notes": self.notes,
            "rehearsal": self.rehearsal and self.rehearsal.to_json(),
        }
