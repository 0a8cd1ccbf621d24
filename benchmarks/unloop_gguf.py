"""Whether unloop's gain survives quantisation: greedy answers in llama.cpp, with and without the adapter.

    python benchmarks/unloop_gguf.py OUT PROMPTS WORK

OUT is the folder that `antehoc unloop` wrote. Prompts that its study fitted or tuned on are passed over.
WORK keeps the GGUF files and the answers, so that a repeated command resumes. llama.cpp's programs must be
on the PATH.
"""

import argparse
import json
import re
import shutil
import subprocess
from collections import Counter
from functools import partial
from hashlib import sha256
from pathlib import Path

import gguf
import torch
from llama_cpp_tools import ONE_THREAD, PLAIN_ATTENTION, greedy, log_probabilities, served, write_model
from timing import print_header, print_row

import antehoc
from antehoc.studies.language.edits import applied
from antehoc.studies.language.generation import Completion, Decoding, end_tokens, generate
from antehoc.studies.language.model import load_model
from antehoc.studies.unloop import files
from antehoc.studies.unloop.drilling import drill_case
from antehoc.studies.unloop.drills import copy_drills, pattern_drills
from antehoc.studies.unloop.prompts import built_in
from antehoc.studies.unloop.scoring import repetition
from antehoc.studies.unloop.splits import Pool, read_prompts

EDIT = Path("work", "save", "edit.safetensors")
LONGEST_PROMPT, NEW_TOKENS = 190, 320  # together, within a context of 512
MEASURES = {"loops": "Exact loops", "circles": "Exact or loose loops", "finished": "Finished answers"}
REPEATING = "First, we add 1 to both sides of the equation and simplify.\n" * 2  # so that the edit acts


def original_model(study, params, dtype):
    """A plan names a checkpoint folder by its path from the study."""
    local = study / params["model"]
    return load_model(str(local) if local.is_dir() else params["model"], params.get("revision"), "cpu", dtype)


def unseen_prompts(model, study, params, path, count):
    problems = read_prompts(study / params["train_file"]) if "train_file" in params else built_in()
    splits = (
        files.read_prompts(study / "work" / "split" / f"{name}.json") for name in ("train", "validation")
    )
    seen = [antehoc.text_hash(problems[prompt.row].text) for split in splits for prompt in split]
    pool = Pool(model, path, params.get("instruction"), LONGEST_PROMPT)
    return [prompt.tokens for prompt in pool.draw({"test": count}, 0, seen, least=1)["test"].prompts]


def check_agreement(model, edit, base, adapter, tokens):
    """In float32, llama.cpp must be the PyTorch model, both without the adapter and with it."""
    expected = {}
    for arm, change, options in (("base", {}, ()), ("edited", edit.at(1), ("--lora", adapter))):
        with applied(model, change):
            expected[arm] = model.network(torch.tensor([tokens])).logits[0, -1].log_softmax(0)
        with served(base, "--ctx-size", len(tokens) + 2, *options) as complete:
            found = log_probabilities(complete, tokens, 20)
        gap = max(abs(value - expected[arm][token]) for token, value in found.items())
        print(f"Float32, {arm}: the 20 likeliest tokens' log-probabilities are PyTorch's to {gap:.4f}")
        if gap > 0.05:
            raise SystemExit("llama.cpp does not run the same model")
    moved = (expected["edited"] - expected["base"])[list(found)].abs().max()
    print(f"The edit moves them by up to {moved:.2f}")


def quantised(base, kind):
    path = base.with_name(f"{kind}.gguf")
    subprocess.run(["llama-quantize", base, path, kind, "1"], check=True, capture_output=True)
    shares = Counter()
    for tensor in gguf.GGUFReader(path).tensors:
        shares[tensor.tensor_type.name] += int(tensor.n_elements)
    parts = (f"{name} {count / shares.total():.0%}" for name, count in shares.most_common() if name != "F32")
    print(f"{kind}: {path.stat().st_size / 1e6:.0f} MB; weights in {', '.join(parts)}")
    return path


def compare_kernels(path, adapter, text):
    """From 32 rows up, BLAS multiplies dequantised weights. A single user gets the integer kernels."""
    sample, logits = path.with_suffix(".txt"), path.with_suffix(".logits")
    sample.write_text(text, encoding="utf-8")
    command = ["llama-perplexity", "-m", path, "--lora", adapter, *ONE_THREAD, *PLAIN_ATTENTION]
    command += ["--ctx-size", "256", "--batch-size", "256", "--kl-divergence-base", logits]
    run = partial(subprocess.run, check=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    run([*command, "--file", sample, "--chunks", "4"])
    printed = run([*command, "--kl-divergence", "--ubatch-size", "16"]).stdout
    kl, same = (re.search(rf"{name}:\s+([-\d.]+)", printed)[1] for name in (r"Mean\s+KLD", "Same top p"))
    print(f"{path.stem}, 16 rows against 256: KL {float(kl):.4f}, the same top token {float(same):.1f}%")


def in_llama_cpp(path, adapter, ends, prompts, limit):
    """The answers are kept under a hash of all that decides them."""
    inputs = [each.read_bytes() for each in (path, adapter) if each] + [repr((prompts, limit)).encode()]
    kept = path.with_name(f"{path.stem}-{sha256(b''.join(inputs)).hexdigest()[:16]}.json")
    if not kept.exists():
        files.write(kept, greedy(path, prompts, limit, *(["--lora", adapter] if adapter else [])))
    answers = []
    for tokens in json.loads(kept.read_bytes()):
        end = next((place for place, token in enumerate(tokens) if token in ends), None)
        answers.append(Completion(tuple(tokens[:end]), finished=end is not None))
    return answers


def in_pytorch(model, change, prompts, limit):
    with applied(model, change):
        return generate(model.network, prompts, Decoding(limit))


def print_change(engine, measure, base, edited):
    found = antehoc.compare([*map(float, base)], [*map(float, edited)])
    shares = (f"{sum(scores) / len(scores):.1%}" for scores in (base, edited))
    print_row(engine, measure, len(base), *shares, f"{100 * found.low:+.1f} to {100 * found.high:+.1f}")


def passed(model, arm, cases):
    contexts = [case.tokens[: case.targets[0]] for case in cases]
    answers = arm(contexts, max(len(case.targets) for case in cases) + 2)
    decode = model.tokenizer.decode
    return [
        decode(list(context + answer.tokens)).startswith(decode(list(case.tokens)))
        for case, context, answer in zip(cases, contexts, answers, strict=True)
    ]


def read_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("out", "prompts", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--study", type=Path, help="if it is not OUT-study")
    parser.add_argument("--count", type=int, default=128, help="prompts to draw")
    parser.add_argument("--drills", type=int, default=21, help="of each family: copies and patterns")
    parser.add_argument("--types", nargs="+", default=["Q8_0", "Q4_K_M"], help="as llama-quantize names them")
    options = parser.parse_args()
    options.study = options.study or Path(f"{options.out.resolve()}-study")
    for needed in (options.out / "adapter.gguf", options.study / EDIT):
        if not needed.is_file():
            parser.error(f"{needed}: no such file; name the folders that `antehoc unloop` wrote")
    if not shutil.which("llama-server"):
        parser.error("llama-server is not on the PATH")
    return options


def main():
    options = read_options()
    study, adapter, base = options.study, options.out / "adapter.gguf", options.work / "F32.gguf"
    params, edit = antehoc.Study(study).plan.params, files.read_edit(study / EDIT)
    exact = original_model(study, params, torch.float32)
    prompts = unseen_prompts(exact, study, params, options.prompts, options.count)
    drills = [drill for draw in (copy_drills, pattern_drills) for drill in draw(options.drills, 0, "test")]
    cases = [drill_case(exact, drill) for drill in drills]

    options.work.mkdir(parents=True, exist_ok=True)
    write_model(exact, base)
    check_agreement(exact, edit, base, adapter, prompts[0] + exact.encode(REPEATING))
    paths = [quantised(base, kind) for kind in options.types]

    model = original_model(study, params, "auto")
    ends = end_tokens(model.network)
    engines = {"PyTorch": [partial(in_pytorch, model, change) for change in ({}, edit.at(1))]}
    for path in paths:
        engines[path.stem] = [partial(in_llama_cpp, path, each, ends) for each in (None, adapter)]
    print_header("Engine", "Measure", "n", "Base", "Edited", "95% interval of the change", words=2)
    for engine, arms in engines.items():
        scores = [list(map(repetition, arm(prompts, NEW_TOKENS))) for arm in arms]
        for name, measure in MEASURES.items():
            print_change(engine, measure, *([getattr(score, name) for score in arm] for arm in scores))
        if cases:
            print_change(engine, "Drills passed", *(passed(model, arm, cases) for arm in arms))
    for path in paths:
        answers = in_llama_cpp(path, adapter, ends, prompts, NEW_TOKENS)
        compare_kernels(path, adapter, "\n".join(model.tokenizer.decode(each.tokens) for each in answers))


if __name__ == "__main__":
    main()
