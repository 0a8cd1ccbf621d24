"""`antehoc unloop`."""

from pathlib import Path
from typing import Annotated

import typer

from antehoc.cli.output import JsonFlag, answer, remark
from antehoc.errors import require_extra


def unloop(
    model: Annotated[str, typer.Argument(help="A Hub name or a checkpoint folder. It is never changed.")],
    prompts: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Prompts, with any answers. Default: a built-in set."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For the edited model. Default: NAME-unlooped.")
    ] = None,
    study: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For the plan and its record. Default: OUT-study.")
    ] = None,
    measure: Annotated[bool, typer.Option("--measure", help="Only report how often it loops.")] = False,
    max_kl: Annotated[float, typer.Option(help="The KL allowed on ordinary text, in nats a token.")] = 0.01,
    margin: Annotated[float, typer.Option(help="The fall in drills or accuracy that is no harm.")] = 0.03,
    baselines: Annotated[
        bool,
        typer.Option("--baselines", help="Also tune and test n-gram bans, DRY and a repetition penalty."),
    ] = False,
    larger_model: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Also measure how likely this model finds the answers."),
    ] = None,
    test_prompts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the test split from here instead.")
    ] = None,
    transfer: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also try the edit on prompts of another kind.")
    ] = None,
    instruction: Annotated[
        str | None,
        typer.Option(help="Added to each prompt. Default: to box the answer, if there are answers."),
    ] = None,
    train_size: Annotated[int, typer.Option(help="Prompts to learn from, or to measure on.")] = 160,
    validation_size: Annotated[int, typer.Option(help="Prompts on which the strength is chosen.")] = 64,
    test_size: Annotated[int, typer.Option(help="Prompts in the sealed test.")] = 300,
    extra_size: Annotated[
        int | None, typer.Option(help="Prompts for each baseline and for transfer. Default: the test's.")
    ] = None,
    max_prompt_tokens: Annotated[int, typer.Option(help="Longer prompts are passed over.")] = 512,
    max_new_tokens: Annotated[int, typer.Option(help="Tokens in an answer, at most.")] = 320,
    temperature: Annotated[float, typer.Option(help="0 is greedy.")] = 0.0,
    top_p: Annotated[float, typer.Option(help="Sample from this much probability.")] = 1.0,
    top_k: Annotated[int, typer.Option(help="Sample from this many tokens; 0 is all.")] = 0,
    presence_penalty: Annotated[float, typer.Option(help="Subtracted from tokens already generated.")] = 0.0,
    repetition_penalty: Annotated[float, typer.Option(help="As in transformers; 1 is none.")] = 1.0,
    no_repeat_ngram_size: Annotated[int, typer.Option(help="As in transformers; 0 is none.")] = 0,
    seed: Annotated[int, typer.Option(help="For the splits, the drills and sampling.")] = 0,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:1, …")] = "auto",
    disclosure: Annotated[str, typer.Option(help="For the record: what you had seen beforehand.")] = "",
    as_json: JsonFlag = False,
) -> None:
    """Edit a language model's weights so that it stops looping.

    The edited model is written only if a sealed test shows fewer loops and no harm.
    Repeat the command to resume it.
    """
    require_extra("edit", "torch", "transformers", "math_verify", "gguf")
    from antehoc.studies.language.decoding import Decoding
    from antehoc.studies.unloop import running, summary
    from antehoc.studies.unloop.settings import Settings

    decoding = Decoding(
        max_new_tokens=max_new_tokens,
        temperature=temperature,
        top_p=top_p,
        top_k=top_k,
        presence_penalty=presence_penalty,
        repetition_penalty=repetition_penalty,
        no_repeat_ngram_size=no_repeat_ngram_size,
        seed=seed,
    )
    settings = Settings(
        model=model,
        prompts=prompts,
        test_prompts=test_prompts,
        transfer=transfer,
        instruction=instruction,
        decoding=decoding,
        max_kl=max_kl,
        margin=margin,
        train_size=train_size,
        validation_size=validation_size,
        test_size=test_size,
        extra_size=extra_size,
        max_prompt_tokens=max_prompt_tokens,
        baselines=baselines,
        larger_model=larger_model,
        device=device,
        disclosure=disclosure,
    )
    if measure:
        found = running.measure(settings)
        answer(as_json, found.to_json(), lambda: summary.render_measurement(found))
        return
    try:
        result = running.unloop(settings, out, study)
    except KeyboardInterrupt:
        remark("Interrupted. Finished work is kept, and the same command resumes.")
        raise
    answer(as_json, result.to_json(), lambda: summary.render_result(result))
    raise typer.Exit(0 if result.status.state == "decided" else 1)
