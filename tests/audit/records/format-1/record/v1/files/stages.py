import os
import random


def train(context):
    assert "CRASH" not in os.environ
    for step in range(8):
        context.log(step, val_loss=1 / (step + context.cell["seed"]))
    context.fact("converged", True)
    context.forecast("extra", 7200)


def score(context):
    luck = random.Random(context.cell["seed"])
    for item in range(int(context.opened("test").read_text())):
        for arm, gain in (("a", 0), ("b", 0.5)):
            yield {"item": item, "arm": arm, "score": round(item % 7 + 2 + gain + luck.gauss(0, 0.2), 3)}
