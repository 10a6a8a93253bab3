"""Prints the output of commands, and reads secrets without showing them."""

import errno
import re
import sys

import click

from catagent.util import jsontext

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def show(text: str, *, nl: bool = True, err: bool = False) -> None:
    """Print text without control characters, which a model or a script could use to control the terminal."""
    _write(_CONTROL.sub("", text), nl=nl, err=err)


def say(text: str) -> None:
    """Print a message for the user on standard error, apart from the command's output."""
    show(text, err=True)


def show_json(value: object) -> None:
    _write(jsontext.encode(value).encode())


def _write(output: str | bytes, *, nl: bool = True, err: bool = False) -> None:
    try:
        click.echo(output, nl=nl, err=err)
    except OSError as error:
        if error.errno == errno.EINVAL:  # This is how Windows reports that the reader of a pipe has ended.
            raise BrokenPipeError(errno.EPIPE, error.strerror) from error
        raise


def show_table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        show("  ".join(map(str.ljust, row, widths)).rstrip())


def read_secret(name: str) -> str:
    """Read a secret from standard input. On a terminal, what is typed is not shown."""
    if sys.stdin.isatty():
        return str(click.prompt(name, hide_input=True, err=True))
    return sys.stdin.read()
