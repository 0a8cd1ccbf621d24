"""This machine's GPUs, as `nvidia-smi` reports them."""

import re
import shutil
import subprocess
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache
from itertools import takewhile

VISIBLE = "CUDA_VISIBLE_DEVICES"
_MIB = 2**20
_LISTED = re.compile(r"^(?:GPU|\s+MIG .* Device) +(\d+):.*\(UUID: (\S+)\)", re.MULTILINE)


@dataclass(frozen=True)
class Device:
    """A GPU, or a MIG instance of one."""

    name: str
    """What stands for it in CUDA_VISIBLE_DEVICES."""
    gpu: str = ""
    """The whole GPU's UUID; empty if `nvidia-smi` does not know the name."""
    instance: int | None = None
    """Its number among that GPU's MIG devices."""


def visible(given: str | None) -> list[Device]:
    """The devices that a process sees under this value of CUDA_VISIBLE_DEVICES, named as they were given.

    >>> [device.name for device in visible("0, 2,-1,1")], visible("")
    (['0', '2'], [])
    """
    gpus = _listed()
    if given is None:
        if all(len(devices) == 1 for devices in gpus.values()):
            return [replace(devices[0], name=index) for index, devices in gpus.items()]
        # With MIG, CUDA does not count devices as `nvidia-smi` does, so only UUIDs will do.
        return [device for whole, *instances in gpus.values() for device in instances or [whole]]
    names = takewhile(re.compile(r"\d+|(GPU|MIG)-.+").fullmatch, map(str.strip, given.split(",")))
    return [_find(name, gpus) for name in dict.fromkeys(names)]


def free(devices: Collection[Device]) -> dict[Device, int]:
    """Free bytes on each of these devices for which the driver tells."""
    from xml.etree import ElementTree

    # Only the full report has the memory of MIG devices.
    report = ElementTree.fromstring(_ask("-q", "-x") or "<none/>")
    found = {}
    for device in devices:
        instance = "" if device.instance is None else f"mig_devices/mig_device[index='{device.instance}']/"
        text = report.findtext(f"gpu[uuid='{device.gpu}']/{instance}fb_memory_usage/free", "")
        if amount := re.fullmatch(r"(\d+) MiB", text):
            found[device] = int(amount[1]) * _MIB
    return found


def held_by(pids: Collection[int]) -> int:
    """Bytes of GPU memory that these processes hold."""
    table = _ask("--query-compute-apps=pid,used_memory", "--format=csv,noheader,nounits")
    rows = re.findall(r"^(\d+), (\d+)$", table, re.MULTILINE)
    return sum(int(used) * _MIB for pid, used in rows if int(pid) in pids)


def _listed() -> dict[str, list[Device]]:
    """By index, each GPU and then its MIG devices, named by their UUIDs."""
    gpus: dict[str, list[Device]] = {}
    for number, uuid in _LISTED.findall(_ask("-L")):
        if uuid.startswith("MIG-"):
            family = gpus[next(reversed(gpus))]
            family.append(Device(uuid, family[0].gpu, int(number)))
        else:
            gpus[number] = [Device(uuid, uuid)]
    return gpus


def _find(name: str, gpus: dict[str, list[Device]]) -> Device:
    for index, (whole, *instances) in gpus.items():
        if name == index or whole.name.startswith(name):
            return replace(instances[0] if instances else whole, name=name)  # CUDA takes the first instance
        for instance in instances:
            if instance.name.startswith(name):
                return replace(instance, name=name)
    return Device(name)


@cache
def _program() -> str | None:
    return shutil.which("nvidia-smi")


def _ask(*options: str) -> str:
    if (program := _program()) is None:
        return ""
    done = subprocess.run([program, *options], capture_output=True, text=True)
    return "" if done.returncode else done.stdout
