"""Batched greedy generation, where `antehoc unloop` spends its time, against `transformers.generate`.

    python benchmarks/unloop.py [--quick]

All sides run SmolLM2-135M-Instruct in bfloat16 on the CPU, on one batch of built-in prompts. Rounding lets
long answers drift apart in that type, so agreement is checked in float32, and the table counts the tokens.
"""

from functools import partial

import torch
from timing import duration, options_parser, print_header, print_row, timed

from antehoc.studies.language.generation import Decoding, end_tokens, generate
from antehoc.studies.language.model import load_model
from antehoc.studies.unloop.prompts import built_in

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def by_antehoc(model, prompts, tokens):
    return [list(answer.tokens) for answer in generate(model.network, prompts, Decoding(tokens))]


def by_transformers(model, prompts, tokens, cache="dynamic"):
    inputs = model.tokenizer.pad(
        {"input_ids": [*map(list, prompts)]}, padding_side="left", return_tensors="pt"
    )
    options = {"max_new_tokens": tokens, "do_sample": False, "cache_implementation": cache}
    with torch.inference_mode():
        rows = model.network.generate(**inputs, **options)[:, inputs.input_ids.shape[1] :].tolist()
    ends = end_tokens(model.network)
    return [row[: next((at for at, token in enumerate(row) if token in ends), len(row))] for row in rows]


def main():
    count, tokens = (4, 4) if options_parser(__doc__).parse_args().quick else (32, 320)

    exact = load_model(MODEL, device="cpu")
    problems = built_in()
    prompts = [exact.prompt(problem.text) for problem in problems[:: len(problems) // count][:count]]
    if by_antehoc(exact, prompts[::3][:3], 12) != by_transformers(exact, prompts[::3][:3], 12):
        raise SystemExit("the two disagree in float32")

    model = load_model(MODEL, device="cpu", dtype=torch.bfloat16)
    sides = {
        "antehoc": by_antehoc,
        "transformers, dynamic cache": by_transformers,
        "transformers, static cache": partial(by_transformers, cache="static"),
    }
    print_header(f"{count} prompts, up to {tokens} new tokens", "Time", "Tokens", "Tokens a second")
    for name, side in sides.items():
        seconds, answers = timed(partial(side, model, prompts, tokens), repeats=1)
        made = sum(map(len, answers))
        print_row(name, duration(seconds), f"{made:,}", f"{made / seconds:.0f}")


if __name__ == "__main__":
    main()
