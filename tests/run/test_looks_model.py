"""A plan that runs a real language model on batches of items."""

import pytest

from antehoc import Study

PLAN = """
title = "Do two worked examples help a small model to add?"

[[stage]]
name = "score"
run = "python score.py {prompt} {items} {out}"
matrix = { prompt = ["bare", "examples"] }
sequential = { items = "sums.txt", looks = [24, 60, 150] }

[results]
from = "score"
arm = "prompt"
unit = "sum"

[contrast.gain]
value = "mean(examples.logprob) - mean(bare.logprob)"

[verdict.helps]
preset = "equivalence"
on = "gain"
better = "higher"
"""
SCORE = """
import csv
import sys
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

prompt, items, out = sys.argv[1:]
name = "HuggingFaceTB/SmolLM2-135M-Instruct"
tokenizer = AutoTokenizer.from_pretrained(name)
model = AutoModelForCausalLM.from_pretrained(name, dtype="float32")
opening = "1+1=2\\n2+3=5\\n" if prompt == "examples" else ""
sums = open(items).read().split()
texts = [f"{opening}{each}={sum(map(int, each.split('+')))}" for each in sums]
tokens = tokenizer(texts, return_tensors="pt")
with torch.no_grad():  # every sum has the same number of digits, and each digit is a token
    logprobs = model(**tokens, logits_to_keep=3).logits[:, :-1].log_softmax(-1)
scores = logprobs.gather(-1, tokens.input_ids[:, -2:, None]).sum((1, 2))
with open(f"{out}/results.csv", "w") as file:
    csv.writer(file).writerows([("sum", "logprob"), *zip(sums, scores.tolist())])
"""


@pytest.mark.slow
def test_a_language_model_is_scored_on_a_few_of_the_items(tmp_path):
    pytest.importorskip("transformers")
    sums = "\n".join(f"{a}+{b}" for a in range(10, 50) for b in range(10, 50))
    for name, text in {"plan.toml": PLAN, "score.py": SCORE, "sums.txt": sums}.items():
        (tmp_path / name).write_text(text)
    study = Study(tmp_path)
    study.freeze()
    status = study.run()
    assert (status.course.stopped, status.verdicts["helps"].label) == ("decided", "SUPERIOR")
    assert study.rows().height == 2 * status.course.count <= 300
    assert study.audit().ok
