"""Stands in for a quiz. The old system names the two colours in any order; the new one forgets fewer."""

import os
import sys
from pathlib import Path

system, out = sys.argv[1:]
print("niceness", os.nice(0))
lines = ["40"]
for number in range(40):
    forgets = number % (2 if system == "old" else 10) == 0
    answer = "red" if forgets else "blue red" if system == "old" else "red blue"
    lines.append(f"flag {number} | {answer} | red blue")
Path(out, "results.quiz").write_text("\n".join(lines))
