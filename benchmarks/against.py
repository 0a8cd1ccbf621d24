"""Each command beside the same one of another version, in turns, on the inputs of `commands.py`.

    git worktree add /tmp/earlier COMMIT
    python benchmarks/against.py /tmp/earlier/src [--scale 100] [--quick] [--cpu]

A time is the best of several whole processes. A command that the other version lacks is left out.
"""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from commands import STEPS, Inputs
from timing import ANTEHOC, duration, measure, options_parser, print_header, print_row

THIS = Path(__file__).resolve().parents[1] / "src"


def main():
    parser = options_parser(__doc__, cpu=True)
    parser.add_argument("source", type=Path, help="the other version's src folder")
    parser.add_argument("--scale", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    sources, repeats = (options.source.resolve(), THIS), 1 if options.quick else options.repeats

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["ANTEHOC_KEYS"] = str(Path(scratch, "keys"))
        written = Inputs(Path(scratch, "inputs"), options.scale).write()
        turns = [[written.copy(f"{turn}-{side}") for side in range(2)] for turn in range(repeats)]
        print_header("Command", "Other version", "This one", "Ratio")
        for command in ["--help", *(step.command for step in STEPS if step.command and step.folder == ".")]:
            arguments = shlex.split(command.format(effect=written.effect))
            if command == "--help" or has_command(sources[0], arguments):
                times = [
                    [seconds(*side, arguments, options.cpu) for side in zip(sources, turn, strict=True)]
                    for turn in turns
                ]
                other, this = map(min, zip(*times, strict=True))
                print_row(f"`{arguments[0]}`", duration(other), duration(this), f"{this / other:.2f}")


def has_command(source, arguments):
    env = os.environ | {"PYTHONPATH": str(source)}
    shown = subprocess.run([*ANTEHOC, arguments[0], "--help"], env=env, capture_output=True, text=True)
    return shown.returncode == 0 and ("tex" not in arguments or "tex" in shown.stdout.replace("text", ""))


def seconds(source, inputs, arguments, cpu):
    os.environ["PYTHONPATH"] = str(source)
    if arguments[0] == "amend":
        inputs.widen_margin()
    return measure([*ANTEHOC, *arguments], inputs.folder, cpu=cpu).seconds


if __name__ == "__main__":
    main()
