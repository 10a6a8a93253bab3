"""Placeholders such as ${NAME} in a server's settings.

A value from the environment may be a secret, so the settings keep a placeholder and the keyring keeps the
value. The two are put together only to connect.
"""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from catagent.util.redaction import redact

_SAVED = re.compile(r"\$\{\w+\}")
_IMPORTED = re.compile(r"\$\{(?P<body>(?:[^{}]|\{[^{}]*\})*)\}|\{(?P<bare>(?:env|file):[^{}]*)\}")
_VARIABLE = re.compile(r"(?:env:)?(?P<name>[A-Za-z_]\w*)(?::-(?P<default>.*))?", re.A | re.S)


class Resolver:
    """Resolves the placeholders that other programs allow in one server's settings."""

    def __init__(self, project: Path | None) -> None:
        self.values: dict[str, str] = {}
        """The values taken from the environment, by the placeholder that `resolve` left for each."""
        self.unresolved: list[str] = []
        self._built_in = {
            "userHome": Path.home(),
            "workspaceFolder": project,
            "workspaceRoot": project,
            "workspaceFolderBasename": project and project.name,
            "pathSeparator": os.sep,
            "/": os.sep,
        }

    def resolve(self, text: str) -> str:
        return _IMPORTED.sub(self._replace, text)

    def _replace(self, found: re.Match[str]) -> str:
        body = found["bare"] or found["body"]
        if value := self._built_in.get(body):
            return str(value)
        if body not in self._built_in and (variable := _VARIABLE.fullmatch(body)):
            name, value = variable["name"], os.environ.get(variable["name"])
            if not value and variable["default"] is not None:
                return self.resolve(variable["default"])
            if value == "" or (name in ("HOME", "USERPROFILE") and value == str(Path.home())):
                return value
            if value is not None:
                self.values[f"${{{name}}}"] = value
                return f"${{{name}}}"
        if found[0] not in self.unresolved:
            self.unresolved.append(found[0])
        return found[0]


def fill_in(text: str, values: Mapping[str, str]) -> str:
    return _SAVED.sub(lambda found: values.get(found[0], found[0]), text)


def hide(text: str, values: Mapping[str, str]) -> str:
    """Replace each value in a server's output with its placeholder."""
    for placeholder, value in sorted(values.items(), key=lambda item: -len(item[1])):
        text = redact(text, [value, quote(value), quote(value, safe="")], placeholder)
    return text
