"""The built-in prompts: questions that are a little too hard for a small model, which is when it loops."""

from random import Random
from string import Formatter

from antehoc.studies.language.problems import Problem

_TEMPLATES = (
    "Find all real x such that {a}x^2 - {n}x + {b} = 0, and check each root step by step.",
    "What is the remainder when {a}^{n} is divided by {m}? Show every step.",
    "How many positive integers below {big} are divisible by {a} or by {b}, but not by both?",
    "A triangle has sides {n}, {n} and {a}. Work out the radius of its inscribed circle.",
    "Find the greatest common divisor and the least common multiple of {big} and {m}, step by step.",
    "A bag holds {a} red and {n} blue balls. Three are drawn. What is the chance that two are red?",
    "Simplify (x^2 - {n})/(x - {a}) + {b}/(x + {a}) as far as possible, and explain each step.",
    "The first {n} terms of an arithmetic sequence add up to {big}. The first is {a}. Find the rest.",
    "Find the smallest positive n such that {a}n leaves remainder {b} when divided by {m}.",
    "Let f(x) = {a}x + {b} and g(x) = x^2 - {n}. Solve f(g(x)) = g(f(x)).",
    "In how many ways can {n} people sit at a round table if {a} of them must sit together?",
    "Write {big} in base {a}, and then convert it back to check the result.",
    "A circle passes through ({a}, {b}), ({n}, 0) and the origin. Find its centre and radius.",
    "Prove that n^3 + {m}n is even or odd, whichever holds, for every integer n above {a}.",
    "Find the inverse of the matrix [[{a}, {b}], [{n}, {m}]] by row reduction.",
    "If sin x + cos x = {a}/{m}, what is tan x? Reason step by step.",
    "One pipe fills a tank in {n} minutes and another empties it in {m}. {name} opens both. What happens?",
    "{name} is {a} times as old as a cousin, and in {n} years will be twice as old. How old are they?",
    "{name} buys {n} {things} for ${m} and sells {b} at a {a}% loss. What must the rest fetch to break even?",
    "{name} has {m} {things}, gives away a third, then buys {n} more, {a} times over. How many are left?",
    "List {n} different uses for old {things}.",
    "Give {n} tips for someone who is new to {topic}.",
    "Explain {topic} to {reader}, in as much detail as you can.",
    "Compare {topic} with {other}. Cover every likeness and difference that you can think of.",
    "Write a long story in which {name} discovers {topic} because of some {things}.",
    "Write a poem of {a} verses about {topic} for {reader}.",
    "Write a conversation in which {name} and {reader} disagree about {topic}.",
    "Draw up a plan of {n} days for learning {topic}, day by day.",
    "Write a Python program that keeps track of {things} for a {topic} club, with {a} commands.",
    "What are the {a} most common mistakes in {topic}, and why does {reader} make them?",
)
_TOPICS = [
    *("astronomy", "beekeeping", "bookbinding", "chess", "climbing", "cryptography", "gardening", "geology"),
    *("jazz", "knitting", "map making", "photography", "pottery", "rowing", "sailing", "weather forecasting"),
]
_CHOICES: dict[str, list[str] | range] = {
    "a": range(3, 10),
    "b": range(2, 10),
    "n": range(10, 31),
    "m": range(31, 100),
    "big": range(200, 5000),
    "name": ["a baker", "a pilot", "a nurse", "a student", "a sailor", "a painter", "a farmer", "a judge"],
    "things": ["bottles", "books", "tyres", "candles", "crates", "keys", "maps", "shoes", "stamps", "tiles"],
    "reader": ["a child", "a sceptic", "an engineer", "a tourist", "a historian", "a busy parent"],
    "topic": _TOPICS,
    "other": _TOPICS,
}
_PER_TEMPLATE = 40


def built_in() -> list[Problem]:
    """The same distinct prompts every time. They have no answers, so accuracy is not checked on them."""
    draw = Random(0)
    texts = [_fill(template, draw) for template in _TEMPLATES for _ in range(_PER_TEMPLATE)]
    return [Problem(text[0].upper() + text[1:]) for text in dict.fromkeys(texts)]


def _fill(template: str, draw: Random) -> str:
    slots = dict.fromkeys(slot for _, slot, _, _ in Formatter().parse(template) if slot)
    return template.format_map({slot: draw.choice(_CHOICES[slot]) for slot in slots})
