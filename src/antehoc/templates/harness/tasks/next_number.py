"""The items of the task: which of two numbers continues a count?"""

from datasets import Dataset


def dataset(**_):
    items = [_item(step * start, step) for step in (1, 2, 5, 10) for start in range(1, 26)]
    return {"test": Dataset.from_list(items)}


def _item(first, step):
    *shown, following, skipped = range(first, first + 7 * step, step)
    start = " ".join(f"{number}," for number in shown)
    return {"start": start, "choices": [str(skipped), str(following)], "answer": 1}
