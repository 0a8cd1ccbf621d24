"""Against a stand-in for `nvidia-smi`, which answers `-L` and `-q -x` in the real one's layout."""

import pytest

from antehoc import InputError, RefusedError
from antehoc.run import gpus

LOOK = """
echo "${CUDA_VISIBLE_DEVICES-unset} ${CUDA_DEVICE_ORDER-} ${OMP_NUM_THREADS-}" > "$1/seen"
IFS=,
for gpu in ${LOCKS:+$CUDA_VISIBLE_DEVICES}; do mkdir "$LOCKS/$gpu" || exit 1; done
sleep 0.2
for gpu in ${LOCKS:+$CUDA_VISIBLE_DEVICES}; do rmdir "$LOCKS/$gpu"; done
"""


def uuid(kind, number):
    return f"{kind}-{number:02}32f937-d72c-4106-c12f-20bd9faed9f6"


def memory(gib):
    free = "Insufficient Permissions" if gib is None else f"{gib * 1024} MiB"
    return f"<fb_memory_usage><total>81920 MiB</total><free>{free}</free></fb_memory_usage>"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Takes each GPU's free GiB, or a list of them for its MIG devices."""

    def install(*cards, given=None):
        listing, report = "", ""
        for index, card in enumerate(cards):
            listing += f"GPU {index}: NVIDIA A100-SXM4-80GB (UUID: {uuid('GPU', index)})\n"
            instances = ""
            for number, free in enumerate(card if isinstance(card, list) else ()):
                listing += f"  MIG 3g.40gb     Device  {number}: (UUID: {uuid('MIG', index * 10 + number)})\n"
                instances += f"<mig_device><index>{number}</index>{memory(free)}</mig_device>"
            report += f'<gpu id="00000000:0{index}:00.0"><mig_devices>{instances or "None"}</mig_devices>'
            report += f"<uuid>{uuid('GPU', index)}</uuid>{memory(None if instances else card)}</gpu>"
        head = '<?xml version="1.0" ?>\n<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">\n'
        report = f"{head}<nvidia_smi_log>{report}</nvidia_smi_log>"
        program = tmp_path / "nvidia-smi"
        program.write_text(
            f"#!/bin/sh\ncase \"$*\" in -L) echo '{listing}';; '-q -x') echo '{report}';;\n"
            "--query-compute-apps=*) printf '7, 300\\n8, [N/A]\\n9, 20\\n7, 100\\n';; *) exit 2;; esac"
        )
        program.chmod(0o755)
        monkeypatch.setattr(gpus, "_program", lambda: str(program))
        if given is not None:
            monkeypatch.setenv(gpus.VISIBLE, given)

    for name in (gpus.VISIBLE, "CUDA_DEVICE_ORDER", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    return install


@pytest.fixture
def seen(study, tmp_path):
    """Run some cells, and give what each saw. With `alone`, a cell fails if another is on its GPU."""

    def run(keys="", cells=2, jobs=2, budget="", alone=True):
        made = study(
            f'[budget]\n{budget}\n[[stage]]\nname = "look"\nrun = "sh look.sh {{out}}"\n'
            f'matrix = {{ n = {list(range(cells))} }}\nenv.LOCKS = "{tmp_path if alone else ""}"\n{keys}',
            files={"look.sh": LOOK},
        )
        made.freeze()
        assert made.run(jobs=jobs).state == "decided"
        return [path.read_text().strip() for path in sorted(made.paths.work.glob("look/*/seen"))]

    return run


@pytest.mark.parametrize(
    ("cards", "given", "expected"),
    [
        ([80] * 5, None, ["0,1 PCI_BUS_ID", "2,3 PCI_BUS_ID"]),
        ([80] * 4, "3,1", ["3", "1"]),
        ([80] * 4, "2,0,-1,1,3", ["2", "0"]),
        ([80] * 2, "GPU-0132,GPU-0032", ["GPU-0132", "GPU-0032"]),
        ([80] * 2, "", ["", ""]),
        ([[40, 40], [40, 40]], None, [f"{uuid('MIG', each)} PCI_BUS_ID" for each in (0, 1)]),
        ([[40, 40], [40, 40]], f"{uuid('MIG', 11)},{uuid('MIG', 1)}", [uuid("MIG", 11), uuid("MIG", 1)]),
        ([], None, ["unset", "unset"]),
    ],
)
def test_parallel_cells_divide_the_gpus_that_they_were_given(machine, seen, cards, given, expected):
    machine(*cards, given=given)
    assert seen() == expected


@pytest.mark.parametrize(("cells", "jobs"), [(1, 4), (2, 1)])
def test_cell_that_runs_alone_keeps_them_all(machine, seen, cells, jobs):
    machine(80, 80)
    assert set(seen(cells=cells, jobs=jobs)) == {"unset"}


def test_cells_that_do_not_say_share_evenly_and_do_not_wait(machine, seen):
    machine(80, 80, given="0,1")
    assert seen(cells=4, jobs=4, alone=False) == ["0", "1", "0", "1"]


def test_cells_that_ask_for_gpus_wait_for_them(machine, seen):
    machine(*[80] * 5, given="4,3,2,1,0")
    assert set(seen("gpus = 2\ncpus = 3", cells=4, jobs=4)) == {"4,3  3", "2,1  3"}


def test_memory_is_checked_on_the_gpus_that_a_stage_names_itself(machine, seen):
    machine(80, 1, 80)
    own = 'env.CUDA_VISIBLE_DEVICES = "{n}"'
    with pytest.raises(RefusedError, match=r"GPU 1 has 1\.0 GiB free"):
        seen(own, budget='gpu_keep_free = "6GiB"')


def test_no_gpus_hides_them(machine, seen):
    machine(80, 80)
    assert seen("gpus = 0") == ["", ""]


@pytest.mark.parametrize(
    ("cards", "given", "expected"),
    [([80, 25, 27], "1,2", "2"), ([[40, 3], [3, 40]], "MIG-0132,MIG-1132", "MIG-1132")],
)
def test_crowded_gpu_is_passed_over(machine, seen, cards, given, expected):
    machine(*cards, given=given)
    assert seen(budget='gpu_memory = "20GiB"\ngpu_keep_free = "6GiB"') == [expected] * 2


def test_memory_promised_to_a_cell_that_has_just_begun_is_not_free(machine, seen):
    machine(40, given="0")
    assert seen(budget='gpu_memory = "20GiB"\ngpu_keep_free = "6GiB"') == ["0", "0"]


def test_crowded_gpu_starts_nothing(machine, study):
    made = study('[budget]\ngpu_memory = "20GiB"\ngpu_keep_free = "6GiB"')
    made.freeze()
    machine(80, [40, 25], given=uuid("MIG", 11))
    with pytest.raises(RefusedError, match=r"25\.0 GiB free of the 26\.0 needed"):
        made.run()
    assert made.status().stages[0].attempts == 0
    machine(80, [40, 27], given=uuid("MIG", 11))
    assert made.run().state == "decided"


def test_too_few_gpus_are_refused(machine, seen):
    machine(80, 80, given="1")
    with pytest.raises(RefusedError, match="needs 2 GPUs, and CUDA_VISIBLE_DEVICES lists 1"):
        seen("gpus = 2")


@pytest.mark.parametrize("keys", ["gpus = 1\nslurm.gpus = 2", 'gpus = 1\nenv.CUDA_VISIBLE_DEVICES = "0"'])
def test_gpus_are_said_once(seen, keys):
    with pytest.raises(InputError, match="remove"):
        seen(keys)


def test_memory_is_summed_over_a_cells_processes_and_gpus(machine):
    machine(80)
    assert gpus.held_by({7, 8}) == 400 * 2**20
