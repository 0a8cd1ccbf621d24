import hashlib
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")

from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer  # noqa: E402

import antehoc  # noqa: E402
from antehoc.studies.language.generation import Decoding  # noqa: E402
from antehoc.studies.unloop import find_loop  # noqa: E402
from antehoc.studies.unloop.bench import Bench  # noqa: E402
from antehoc.studies.unloop.gguf_adapter import ARCHITECTURES  # noqa: E402
from antehoc.studies.unloop.planning import BASELINES  # noqa: E402
from antehoc.studies.unloop.texts import Prompt  # noqa: E402

SAMPLING = ("--temperature", 1, "--max-new-tokens", 80, "--device", "cpu")
SIZES = ("--train-size", 32, "--validation-size", 12, "--test-size", 36)


def fingerprint(folder):
    return {path.name: hashlib.sha256(path.read_bytes()).digest() for path in folder.iterdir()}


def loops_in_transformers(folder):
    network, tokenizer = AutoModelForCausalLM.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    torch.manual_seed(0)
    options = {"do_sample": True, "top_k": 0, "max_new_tokens": 80, "num_return_sequences": 40}
    answers = network.generate(torch.tensor([tokenizer.encode("Hello")]), **options)
    return network.dtype, sum(find_loop(answer) is not None for answer in answers)


def test_a_looping_model_is_cured_and_the_record_audits(
    cli, trapped_checkpoint, prompt_file, tmp_path, monkeypatch
):
    before, out = fingerprint(trapped_checkpoint), tmp_path / "cured"
    command = (
        "unloop",
        trapped_checkpoint,
        "--prompts",
        prompt_file(range(90)),
        "--out",
        out,
        *SAMPLING,
        *SIZES,
    )
    result = cli(*command, "--json")
    assert result.code == 0, result.err
    assert result.json["verdicts"]["edit"]["label"] == "FEWER_LOOPS"
    assert result.json["model"] == str(out)
    assert fingerprint(trapped_checkpoint) == before
    assert loops_in_transformers(trapped_checkpoint)[1] > 15
    dtype, loops = loops_in_transformers(out)
    assert (dtype, loops < 3) == (torch.bfloat16, True)
    assert (out / "adapter" / "adapter_config.json").is_file()
    assert len({path.stat().st_mode for path in out.rglob("*.*")}) == 1  # a server can read the weights too
    assert Path(result.json["gguf"]).read_bytes().startswith(b"GGUF")

    record = tmp_path / "cured-study" / "record"
    assert antehoc.Study(record.parent).audit().ok
    assert not any(b"plus 2" in path.read_bytes() for path in record.rglob("*") if path.is_file())

    # Repeating the command finds the study decided, and only writes the model again.
    ledger = (record / "ledger.jsonl").read_bytes()
    out.rename(tmp_path / "first")
    again = cli(*command)
    assert (out / "model.safetensors").read_bytes() == (tmp_path / "first" / "model.safetensors").read_bytes()
    assert (record / "ledger.jsonl").read_bytes() == ledger
    assert "FEWER_LOOPS" in again.out
    assert "UNDECIDED" in again.out

    # A model whose type has no known name in llama.cpp is written all the same.
    out.rename(tmp_path / "second")
    monkeypatch.delitem(ARCHITECTURES, AutoConfig.from_pretrained(trapped_checkpoint).model_type)
    assert "Adapter for llama.cpp: none" in cli(*command).out
    assert {path.suffix for path in out.iterdir()} & {".gguf", ".safetensors"} == {".safetensors"}


@pytest.mark.slow
def test_a_model_that_hardly_loops_gets_no_edit(cli, tiny_checkpoint, tmp_path):
    result = cli("unloop", tiny_checkpoint("llama"), "--out", tmp_path / "out", *SAMPLING, *SIZES)
    assert (result.code, "HARDLY_LOOPS" in result.out, (tmp_path / "out").exists()) == (0, True, False)


@pytest.mark.slow
def test_an_edit_too_weak_to_help_is_not_written_and_baselines_are_shown(
    cli, trapped_checkpoint, tiny_checkpoint, prompt_file, tmp_path
):
    extras = ("--baselines", "--transfer", prompt_file(range(12)), "--extra-size", 10, "--max-kl", 1e-12)
    extras += (
        "--prompts",
        prompt_file(range(100, 190), "train.jsonl"),
        "--larger-model",
        tiny_checkpoint("gpt2"),
    )
    result = cli("unloop", trapped_checkpoint, "--out", tmp_path / "out", *SAMPLING, *SIZES, *extras)
    assert (result.code, "NO_GAIN" in result.out, (tmp_path / "out").exists()) == (0, True, False)
    shown = [line.split() for line in result.out.splitlines()]
    for method in BASELINES:  # a setting and five measures of the answers, then six of cost
        assert [len(words) - 1 for words in shown if words[:1] == [method]] == [6, 6]
    study = antehoc.Study(tmp_path / "out-study")
    for method in ("strict_ban", "strict_dry"):
        repeated = study.status().contrasts[f"repeated_vs_{method}"].means
        assert repeated[method] < repeated["edited"]
    assert study.audit().ok
    assert "Transfer: exact loops" in result.out


def test_a_resumed_cell_does_not_generate_again(trapped_checkpoint, tmp_path, monkeypatch):
    params = {
        "model": str(trapped_checkpoint),
        "device": "cpu",
        "decoding": vars(Decoding(8, temperature=1.0)),
    }
    bench, prompts = Bench(antehoc.Context(params, {}, tmp_path)), [Prompt(0, (5, 6))]
    first = bench.answers("train", bench.base, prompts)
    monkeypatch.setattr("antehoc.studies.unloop.bench.answer", lambda *_: pytest.fail("generated again"))
    assert bench.answers("train", bench.base, prompts) == first


def test_measuring_reports_the_rate_and_writes_nothing(
    cli, trapped_checkpoint, tiny_checkpoint, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    found = cli("unloop", trapped_checkpoint, "--measure", *SAMPLING, *SIZES, "--json").json
    assert found["prompts"] == 32
    assert 0.2 < found["loops_low"] < found["loops"] < found["loops_high"] <= 1
    assert (
        "0.0%  (95% interval 0.0% to"
        in cli("unloop", tiny_checkpoint("llama"), "--measure", *SAMPLING, *SIZES).out
    )
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--out", "{model}"), "in the model's own folder"),
        (("--out", "{model}/edited"), "in the model's own folder"),
        (("--out", "full"), "not an empty folder"),
        (("--study", "full"), "is not a study"),
        (("--out", "a", "--study", "a/b"), "one is inside the other"),
        (("--prompts", "absent.jsonl"), "absent.jsonl"),
        (("--max-kl", "0"), "must be above 0"),
        (("--margin", "3"), "3 points is 0.03"),
        (("--max-new-tokens", "512"), "leaves no room"),
        (("--max-new-tokens", "40"), "at least 80"),
        (("--device", "abacus"), "abacus"),
    ],
    ids=str,
)
def test_bad_usage_is_refused_before_anything_is_written(
    cli, tiny_checkpoint, tmp_path, monkeypatch, options, cause
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "full").mkdir()
    (tmp_path / "full" / "notes.txt").write_text("mine")
    model = tiny_checkpoint("llama")
    result = cli("unloop", model, *(option.format(model=model) for option in options))
    assert (result.code, cause in result.err) == (2, True), result.err
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["full", "notes.txt"]
