"""Strategies that damage valid input, which gets further into a parser than noise does."""

import io
import zipfile
from contextlib import suppress

from hypothesis import strategies as st

from catagent.errors import HostError

ODD_TEXTS = [
    "",
    " ",
    "\0",
    "\n",
    "\r",
    "\ufeff",
    "\u2028",
    "😀",
    "İ",
    "²",
    "%",
    "../",
    "\\",
    "*",
    "(",
    "[",
    "x" * 600,
]
ODD_NUMBERS = [0, -1, 2**31, 2**63, 10**30, 1e308, 0.5]
scalars = st.none() | st.booleans() | st.sampled_from(ODD_NUMBERS + ODD_TEXTS) | st.integers(0, 9)
values = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(ODD_TEXTS), inner, max_size=2)
    ),
    max_leaves=4,
)


@st.composite
def spliced(draw, sample, pieces):
    """`sample`, which is text or bytes, with a few spans replaced by `pieces` or by other spans of it."""
    for _ in range(draw(st.integers(1, 4))):
        at, source = (draw(st.integers(0, len(sample))) for _ in range(2))
        new = draw(pieces | st.just(sample[source : source + 20]))
        sample = sample[:at] + new + sample[at + draw(st.sampled_from([0, 1, len(new), 20])) :]
    return sample


def damaged_text(sample, *more):
    return spliced(sample, st.sampled_from([*ODD_TEXTS, *more]) | st.text(max_size=3))


def damaged_bytes(sample):
    return spliced(sample, st.binary(max_size=4) | st.sampled_from([b"\xff" * 4, bytes(4)]))


@st.composite
def damaged_json(draw, value):
    """`value` with one part, at any depth, replaced or dropped."""
    if not (value and isinstance(value, dict | list)) or not draw(st.integers(0, 7)):
        return draw(values)
    value = value.copy()
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    if draw(st.integers(0, 7)):
        value[key] = draw(damaged_json(value[key]))
    else:
        del value[key]
    return value


def zipped(files):
    with zipfile.ZipFile(target := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return target.getvalue()


def refusable():
    """Anything else that is raised would reach the user as a bug."""
    return suppress(HostError)
