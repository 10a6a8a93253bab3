"""Parses the `==SkillScript==` header of a skill's script."""

import re
from collections import defaultdict

from catagent.errors import invalid
from catagent.net.addresses import is_url
from catagent.permissions.grants import read_grants
from catagent.storage.skills import Param, SkillScript
from catagent.util.javascript import header_block, header_tags

_PARAM = re.compile(
    r"(?P<name>\w+)\s+(?P<type>string|number|boolean)\b"
    r"(?:\s*\[(?!required\]|optional\])(?P<enum>[^\]]*)\])?\s*(?P<required>\[required\])?\s*(?P<about>.*)",
    re.I,
)
_HEADER_START = re.compile(r"^[^\S\n]*//[^\S\n]*==[^\S\n]*SkillScript", re.I | re.M)


def has_header(code: str) -> bool:
    return bool(_HEADER_START.search(code))


def parse(file: str, code: str) -> SkillScript:
    values: defaultdict[str, list[str]] = defaultdict(list)
    for line, key, value in header_tags(header_block(code, "SkillScript", closer="/?")):
        if key == "require" and not is_url(value):
            raise invalid(f"Line {line}: @require must be an http or https URL.")
        if value:
            values[key].append(value)
    if not values["name"]:
        raise invalid('Line 1: the header has no @name. Add a line such as "// @name my_script".')
    timeouts = (re.match(r"\d{1,9}(\.\d+)?", text) for text in values["timeout"])
    return SkillScript(
        name=values["name"][0],
        file=file,
        description=" ".join(values["description"]),
        params=tuple(_param(found) for text in values["param"] if (found := _PARAM.fullmatch(text))),
        grants=read_grants(values["grant"]),
        requires=tuple(values["require"]),
        seconds=next((float(found[0]) for found in timeouts if found), 0) or None,
    )


def _param(found: re.Match[str]) -> Param:
    choices = tuple(filter(None, map(str.strip, (found["enum"] or "").split(","))))
    return Param(found["name"], found["type"].lower(), bool(found["required"]), found["about"], choices)
