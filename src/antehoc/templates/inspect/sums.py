"""An Inspect task. A real model is asked; Inspect's mock models get simulated answers."""

import random

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import match
from inspect_ai.solver import solver


@task
def sums():
    samples = [Sample(f"What is {n} + {n * n}?", target=str(n + n * n), id=n) for n in range(1, 61)]
    return Task(samples, solver=ask(), scorer=match(numeric=True))


@solver
def ask():
    async def solve(state, generate):
        if state.model.api != "mockllm":
            return await generate(state)
        skill = {"old": 0.55, "new": 0.85}[state.model.name]
        luck = random.Random(f"{state.model} {state.sample_id} {state.epoch}").random()
        state.output = ModelOutput.from_content(state.model.name, state.target.text if luck < skill else "0")
        return state

    return solve
