"""A `run` line: split into arguments once, then filled in. No shell ever sees it."""

import json
import re
import shlex
from collections.abc import Mapping

_FIELD = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]")
_SHELL_WORDS = {"|", "||", "&&", "&", ";", ">", ">>", "<", "2>", "2>&1", "&>"}


def arguments(line: str) -> list[str]:
    """Split a line as a shell would, refusing what only a shell could do."""
    try:
        words = shlex.split(line.replace("\\\n", " "))
        quoted = shlex.split(line.replace("\\\n", " "), posix=False)
    except ValueError as error:
        raise ValueError(f"cannot split the command: {str(error).lower()}") from None
    if not words:
        raise ValueError("the command is empty")
    if operator := next((word for word in quoted if word in _SHELL_WORDS and word in words), None):
        raise ValueError(f'no shell runs this line, so "{operator}" would be an argument; use a script')
    if re.match(r"\w+=", words[0]):
        raise ValueError(f'no shell runs this line; put {words[0]} under the stage\'s "env"')
    return words


def fields(text: str) -> list[str]:
    """The names in braces.

    >>> fields("--seed={seed} {{literal}}")
    ['seed']
    """
    if any(match[0] in "{}" and len(match[0]) == 1 for match in _FIELD.finditer(text)):
        raise ValueError(f'a brace in "{text}" is not closed; write {{{{ or }}}} for a brace itself')
    return [match[1] for match in _FIELD.finditer(text) if match[1] is not None]


def fill(text: str, values: Mapping[str, object]) -> str:
    """Put values in. A value is never read again, whatever it holds.

    >>> fill("{arm}/{{x}}/{flag}", {"arm": "{flag}; rm", "flag": True})
    '{flag}; rm/{x}/true'
    """
    return _FIELD.sub(lambda match: match[0][0] if match[1] is None else spell(values[match[1]]), text)


def spell(value: object) -> str:
    """A value as a program receives it: text as it is, anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
