"""Function arguments as Vertex can stream them: a value at a time, each with its JSON path."""

import re
from typing import Any

from catagent.providers.response import Payload

_SEGMENT = re.compile(r"""\.([^.\[]+)|\[(\d+)\]|\[['"](.*?)['"]\]""")


class PartialArgument(Payload):
    jsonPath: str = ""
    stringValue: str | None = None
    numberValue: int | float | None = None
    boolValue: bool | None = None


def apply(arguments: dict[str, Any], argument: PartialArgument) -> None:
    """Set the value at its path; a string is added to what is there. Raises ValueError for a bad path."""
    keys = [
        int(index) if index else name or quoted for name, index, quoted in _SEGMENT.findall(argument.jsonPath)
    ]
    holder: Any = arguments
    try:
        for key, inner in zip(keys, [*keys[1:], None], strict=True):
            empty: Any = None if inner is None else [] if isinstance(inner, int) else {}
            if isinstance(holder, dict):
                holder.setdefault(key, empty)
            elif key == len(holder):
                holder.append(empty)
            if inner is not None:
                holder = holder[key]
            elif argument.stringValue is not None:
                holder[key] = (holder[key] or "") + argument.stringValue
            else:
                holder[key] = argument.boolValue if argument.numberValue is None else argument.numberValue
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError("arguments that do not fit together") from error
