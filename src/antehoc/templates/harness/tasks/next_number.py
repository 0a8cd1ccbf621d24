"""The items of the task: which of two numbers continues a count in steps of two?"""

from datasets import Dataset


def dataset(**_):
    items = [
        {"start": f"{n}, {n + 2}, {n + 4},", "choices": [str(n + 5), str(n + 6)], "answer": 1}
        for n in range(100)
    ]
    return {"test": Dataset.from_list(items)}
