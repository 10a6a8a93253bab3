"""Shows prompts on the terminal, in place of the windows that a browser would open."""

import sys
from collections.abc import Iterable
from typing import cast

import click

from catagent.cli.output import say, show
from catagent.net.browser import no_browser
from catagent.permissions.dialogs import Dialog, Section
from catagent.util import jsontext
from catagent.util.aio import in_thread


def show_sections(sections: Iterable[Section], *, err: bool = False) -> None:
    for section in sections:
        if section.warning:
            say(f"Warning: {section.heading}" + "".join(f"\n  {item}" for item in section.items))
        elif not section.code:
            show(f"  {section.heading}:" if section.items else f"  {section.heading}", err=err)
            for item in section.items:
                show(f"    {item}", err=err)


class Terminal:
    """Takes the place of the browser for commands. Without a terminal, a prompt counts as unanswered."""

    async def ask(self, method: str, params: object, *, scope: object = None) -> str:
        if method != "dialog.show":
            raise no_browser()
        dialog = cast(dict[str, Dialog], params)["dialog"]
        say(dialog.title)
        show_sections(dialog.sections, err=True)
        if not sys.stdin.isatty():
            say("There is no terminal to ask on, so the answer is no.")
            return jsontext.encode("")
        if dialog.field:
            say("\n  ".join([dialog.field.label, *dialog.field.options]))
            return jsontext.encode("answer:" + await in_thread(lambda: click.prompt("Answer", err=True)))
        for number, label in enumerate(dialog.choices.values(), 1):
            say(f"{number}. {label}")
        count = len(dialog.choices)
        chosen = await in_thread(
            lambda: click.prompt("Choose", count, type=click.IntRange(1, count), err=True)
        )
        return jsontext.encode(list(dialog.choices)[chosen - 1])
