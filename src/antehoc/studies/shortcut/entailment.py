"""Whether one text follows from another, as judged by a natural language inference (NLI) model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, Literal, Self, get_args

from antehoc import InputError, listed, require_extra

Relation = Literal["entailment", "neutral", "contradiction"]
Judge = Callable[[Sequence[tuple[Any, Any]]], Sequence[Relation]]
"""Gives the relation of each (premise, hypothesis) pair."""


def ask(judge: Judge, pairs: Sequence[tuple[Any, Any]]) -> list[Relation]:
    """The judge's answers, checked: read as "neutral", a True or a "yes" would pass unnoticed."""
    relations = list(judge(pairs)) if pairs else []
    if len(relations) != len(pairs) or any(relation not in get_args(Relation) for relation in relations):
        raise InputError(
            f"a judge must give one of {listed(get_args(Relation))} for each pair, "
            f"but for {len(pairs)} it gave {listed(relations)}"
        )
    return relations


@dataclass(frozen=True, eq=False)
class Entailment:
    """A judge made of a transformers sequence classifier and its tokenizer."""

    model: Any
    tokenizer: Any
    batch_size: int = 16

    @classmethod
    def load(cls, name: str | PathLike[str] = "facebook/bart-large-mnli", device: str = "cpu") -> Self:
        """From a folder, or by name from Hugging Face."""
        require_extra("shortcut", "torch", "transformers")
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        try:
            model = AutoModelForSequenceClassification.from_pretrained(name)
            return cls(model.to(device), AutoTokenizer.from_pretrained(name))
        except (OSError, ValueError) as error:
            raise InputError(f'cannot load the NLI model "{name}": {error}') from None

    def __call__(self, pairs: Sequence[tuple[str, str]]) -> list[Relation]:
        from antehoc.studies.shortcut.hooks import evaluating

        relations = self._relations()
        judged: list[Relation] = []
        for start in range(0, len(pairs), self.batch_size):
            with evaluating(self.model):
                logits = self.model(**self._encode(pairs[start : start + self.batch_size])).logits
            judged += [relations[best] for best in logits.argmax(dim=-1).tolist()]
        return judged

    def _relations(self) -> dict[int, Relation]:
        # Models order their classes differently, and two-class ones have "not_entailment".
        labels = self.model.config.id2label
        relations = {number: _relation(label) for number, label in labels.items()}
        if "entailment" not in relations.values():
            raise InputError(
                f'the model\'s classes are {listed(labels.values())}; an NLI model has "entailment"'
            )
        return relations

    def _encode(self, pairs: Sequence[tuple[str, str]]) -> Any:
        premises, hypotheses = zip(*pairs, strict=True)
        encoded = self.tokenizer(
            list(premises), list(hypotheses), padding=True, return_tensors="pt", verbose=False
        )
        length, most = encoded["input_ids"].shape[1], self.tokenizer.model_max_length
        most = min(most, getattr(self.model.config, "max_position_embeddings", most))
        # Truncating could cut off the very words in which two answers differ.
        if length > most:
            raise InputError(
                f"a pair of texts has {length:,} tokens and the NLI model reads {most:,}; split the text"
            )
        return encoded.to(self.model.device)


def _relation(label: str) -> Relation:
    if label.casefold().startswith("entail"):
        return "entailment"
    return "contradiction" if label.casefold().startswith("contradict") else "neutral"
