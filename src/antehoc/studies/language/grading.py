"""Grade an answer to a maths problem by its last box."""

import re

from antehoc import require_extra

_BOX = re.compile(r"\\(?:boxed|fbox)(?![a-zA-Z])\s*")
_BRACES = re.compile(r"\\.|[{}]", re.DOTALL)
_BARE = re.compile(r"[^\s$]*")


def last_boxed(text: str) -> str | None:
    r"""What the last `\boxed` holds; None if there is none, or it is empty or never closed.

    >>> last_boxed(r"\boxed{1}, or rather \boxed{\frac{1}{2}}.")
    '\\frac{1}{2}'
    >>> last_boxed(r"so $\boxed 2$")
    '2'
    """
    boxes = list(_BOX.finditer(text))
    if not boxes:
        return None
    rest = text[boxes[-1].end() :]
    if not rest.startswith("{"):
        return _BARE.findall(rest)[0] or None
    depth = 0
    for brace in _BRACES.finditer(rest):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if depth == 0:
            return rest[1 : brace.start()].strip() or None
    return None


def gold_answer(solution: str) -> str | None:
    """The final answer of a reference solution: what follows GSM8K's `####`, or else MATH's last box.

    >>> gold_answer("500 * 3 = 1500\\n#### 1,500")
    '1500'
    """
    _, marker, number = solution.rpartition("####")
    if marker and "\n" not in number.strip() and not _BOX.search(number):
        return number.strip().replace(",", "") or None
    return last_boxed(solution)


def same_answer(given: str | None, gold: str | None) -> bool:
    """Whether math-verify finds two answers equal. Call it on the main thread: it times out by a signal."""
    if given is None or gold is None:
        return False
    require_extra("edit", "math_verify")
    from math_verify import parse, verify

    return bool(verify(parse(rf"\boxed{{{gold}}}"), parse(rf"\boxed{{{given}}}")))


def is_correct(response: str, gold: str | None) -> bool:
    """Whether the last box after any `</think>` equals the gold answer."""
    return same_answer(last_boxed(response.rpartition("</think>")[2]), gold)
