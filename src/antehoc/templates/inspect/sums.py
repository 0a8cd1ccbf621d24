"""An Inspect task, and a provider of simulated models. With real models, only the task is needed."""

import random

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelAPI, ModelOutput, modelapi
from inspect_ai.scorer import match


@task
def sums():
    samples = [Sample(f"{n} + {n * n}", target=str(n + n * n), id=n) for n in range(1, 61)]
    return Task(samples, scorer=match(numeric=True))


@modelapi("simulated")
class Simulated(ModelAPI):
    async def generate(self, input, tools, tool_choice, config):
        question = input[-1].text
        skill = {"old": 0.55, "new": 0.85}[self.model_name]
        slip = random.Random(self.model_name + question).random() > skill
        return ModelOutput.from_content(self.model_name, str(sum(map(int, question.split("+"))) + slip))
