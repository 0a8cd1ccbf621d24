"""Share this machine's GPUs among the cells of a stage that run side by side."""

import os
from collections import Counter
from dataclasses import replace

from antehoc.errors import RefusedError, counted
from antehoc.plan.budget import Budget, size
from antehoc.plan.stage import Stage
from antehoc.run import gpus
from antehoc.run.gpus import VISIBLE, Device
from antehoc.run.process import Job


class Allotment:
    """A stage that says `gpus` has that many to each cell, which waits for them.

    Otherwise the GPUs are divided evenly, and shared if there are too few. All cells of a stage get the
    same number, since many trainers multiply their batch size by it.
    """

    def __init__(self, stage: Stage, budget: Budget, side_by_side: int) -> None:
        self._stage = stage
        self._cell_needs = size(budget.gpu_memory) if budget.gpu_memory else 0
        self._keep_free = size(budget.gpu_keep_free) if budget.gpu_keep_free else 0
        self._held: dict[str, list[Device]] = {}
        self._free_when_idle: dict[Device, int] = {}
        self._is_full = False
        self._divides = bool(stage.gpus or side_by_side > 1) and VISIBLE not in stage.env
        self._is_wanted = budget.gpu and stage.gpus != 0 and bool(self._divides or self._keep_free)
        self._devices = gpus.visible(os.environ.get(VISIBLE)) if self._is_wanted else []
        is_mig = any(each.instance is not None for each in self._devices)  # a process can use only one
        self._each = stage.gpus or (1 if is_mig else max(1, len(self._devices) // side_by_side))

    def reserve(self, cell: str, own: str | None = None) -> bool:
        """Set GPUs aside for a cell, or say that it must wait for another to end.

        `own` is the CUDA_VISIBLE_DEVICES that the stage's `env` gives it.
        """
        if not self._is_wanted:
            return True
        if self._is_full:
            return False
        if self._divides:
            self._require_enough()
            candidates, count = self._devices, self._each
        elif own is not None:
            count = len(candidates := gpus.visible(own))
        else:
            candidates, count = self._devices[:1], 1
        tenants = Counter(device for devices in self._held.values() for device in devices)
        usable = [each for each in candidates if not (self._divides and self._stage.gpus and tenants[each])]
        crowded = self._crowded(usable, tenants)
        chosen = sorted((each for each in usable if each not in crowded), key=tenants.__getitem__)[:count]
        if len(chosen) >= min(count, len(candidates)):
            self._held[cell] = chosen
            return True
        if not self._held:
            device, needed = max(crowded, key=crowded.__getitem__), self._keep_free + self._cell_needs
            raise RefusedError(
                f"GPU {device.name} has {crowded[device] / 2**30:.1f} GiB free "
                f"of the {needed / 2**30:.1f} needed; run again later"
            )
        self._is_full = True
        return False

    def confine(self, cell: str, job: Job) -> Job:
        """The job, seeing only the GPUs that its cell holds."""
        if not (self._divides and self._held.get(cell)):
            return job
        env = {VISIBLE: ",".join(device.name for device in self._held[cell])}
        if VISIBLE not in os.environ:  # the numbers are nvidia-smi's, and CUDA would put the fastest first
            env["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"
        return replace(job, env=job.env | env)

    def release(self, cell: str) -> None:
        self._held.pop(cell, None)
        self._is_full = False

    def _require_enough(self) -> None:
        if (self._stage.gpus or 0) > len(self._devices):
            source = VISIBLE if VISIBLE in os.environ else "`nvidia-smi -L`"
            raise RefusedError(
                f'each cell of stage "{self._stage.name}" needs {counted(self._each, "GPU")}, and {source} '
                f"lists {len(self._devices)}; list enough in {VISIBLE}, or run it on a cluster"
            )

    def _crowded(self, devices: list[Device], tenants: Counter[Device]) -> dict[Device, int]:
        """The bytes that are free on each device that has too few."""
        found = gpus.free(devices) if self._keep_free and devices else {}
        self._free_when_idle |= {device: free for device, free in found.items() if not tenants[device]}
        for device, free in found.items():  # a cell that has just begun has not taken its memory yet
            promised = tenants[device] * self._cell_needs
            found[device] = max(0, min(free, self._free_when_idle.get(device, free) - promised))
        return {device: free for device, free in found.items() if free < self._keep_free + self._cell_needs}
