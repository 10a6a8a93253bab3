"""Adds a backup's usage to this folder's, without counting any request twice.

Each usage row names its origin: the data folder that counted it. A folder's counts only grow, so if there are
two copies of a row, the larger one is newer. Rows of different origins are added up when they are read.

Backups of format 2 name no origin. Their rows are recognised by comparing the counts instead.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Annotated, NamedTuple

from msgspec import Meta

from catagent.util import new_id

UPGRADED = "upgraded "
"""The prefix of the id of a folder that already had usage in format 2."""
_UNKNOWN = "unknown "

_Count = Annotated[int, Meta(ge=0, le=10**15)]


class Row(NamedTuple):
    owner: str
    day: str
    model: str
    input_tokens: _Count
    output_tokens: _Count
    cost: Annotated[float, Meta(ge=0, le=10**15)]
    estimated_tokens: _Count
    unpriced_tokens: _Count
    unattended_tokens: _Count
    origin: str

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


_History = dict[tuple[str, str, str], Row]


def unknown_origin(other_than: str) -> str:
    """Make up an origin for a backup of format 2. `other_than` is the id of a folder that the backup
    certainly did not come from, or is empty.
    """
    return f"{_UNKNOWN}{new_id()} not {other_than}"


def merged(existing: Iterable[Row], backup: Iterable[Row]) -> list[Row]:
    """Return the existing rows and the backup's rows together, without duplicates."""
    histories: defaultdict[str, _History] = defaultdict(dict)
    for row in (*existing, *backup):
        history = histories[row.origin]
        if row[:3] not in history or row.tokens > history[row[:3]].tokens:
            history[row[:3]] = row
    for origin in reversed([origin for origin in histories if origin.startswith(_UNKNOWN)]):
        history = histories.pop(origin)
        candidates = (
            later
            for other, later in histories.items()
            if other.startswith((UPGRADED, _UNKNOWN)) and not origin.endswith(f" not {other}")
        )
        if not any(_is_earlier_state(history, later) for later in candidates):
            histories[origin] = history
    return [row for history in histories.values() for row in history.values()]


def _is_earlier_state(earlier: _History, later: _History) -> bool:
    """Whether `earlier` could be an older copy of `later`. Only the counts of its last day may be smaller."""
    last_day = max(row.day for row in earlier.values())
    return all(
        key in later
        and (later[key].tokens >= row.tokens if row.day == last_day else later[key][:5] == row[:5])
        for key, row in earlier.items()
    )
