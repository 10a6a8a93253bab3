"""The plan for an import: its preview, and the steps that apply it. Making a plan changes nothing."""

import hashlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from msgspec import Struct

from catagent.errors import HostError
from catagent.permissions.dialogs import Section
from catagent.util import jsontext

SHOWN_NAMES = 20


class PreviewEntry(Struct, frozen=True):
    """One item to import, as the preview shows it."""

    title: str
    details: Sequence[str] = ()
    warnings: Sequence[str] = ()
    """What the item may do without asking the user, and what it replaces."""


@dataclass(slots=True)
class Plan:
    entries: list[PreviewEntry] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """The items in the backup that will not be imported, each with the reason."""
    notes: list[str] = field(default_factory=list)
    _steps: list[tuple[Sequence[PreviewEntry], Callable[[], Awaitable[object]]]] = field(default_factory=list)

    def add(self, entries: Sequence[PreviewEntry], step: Callable[[], Awaitable[object]]) -> None:
        """Add entries to the preview, with the step that imports them."""
        self.entries += entries
        self._steps.append((entries, step))

    @property
    def lines(self) -> list[str]:
        """The preview as lines of text.

        Control characters become spaces, so that a name with a line break in it cannot fake further lines.
        """
        lines = []
        for entry in self.entries:
            lines.append(entry.title)
            lines += [f"  {detail}" for detail in entry.details]
            lines += [f"  Warning: {warning}" for warning in entry.warnings]
        lines += [f"Left out: {line}" for line in self.left_out]
        lines += [f"Note: {note}" for note in self.notes]
        return ["".join(letter if letter.isprintable() else " " for letter in line) for line in lines]

    @property
    def digest(self) -> str:
        return hashlib.sha256(jsontext.encode(self.entries).encode()).hexdigest()

    async def apply(self, previewed: str | None = None) -> "Outcome":
        """Run the import. A step that fails does not stop the others.

        `previewed` is the digest of the plan that the user saw. If this plan differs, nothing is imported.
        """
        if previewed not in (None, self.digest):
            raise HostError(
                "cancelled",
                "Your data has changed since the preview was made, so the import would now do something "
                "else. Nothing was imported. Start the import again to see a new preview.",
            )
        failures, imported = [], 0
        for entries, step in self._steps:
            try:
                await step()
                imported += len(entries)
            except HostError as error:
                subject = entries[0].title if len(entries) == 1 else "Everything except the workspace files"
                failures.append(f"{subject}: {error.message}")
        summary = f"Imported {imported} of {len(self.entries)}." if self.entries else "Nothing was imported."
        if self.left_out:
            summary += f" {counted(len(self.left_out), 'other item' if self.entries else 'item')} left out."
        return Outcome(summary, failures)


class Outcome(Struct):
    summary: str
    failures: list[str]


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, such as "1 file" or "3 files"."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def listed(names: Sequence[str]) -> str:
    """Join names with commas, shortening a long list."""
    more = f" and {len(names) - SHOWN_NAMES:,} more" if len(names) > SHOWN_NAMES else ""
    return ", ".join(name[:200] for name in names[:SHOWN_NAMES]) + more


def section_lines(sections: Sequence[Section]) -> list[str]:
    return [f"{section.heading}: {'; '.join(section.items)}" for section in sections]


def on_or_off(enabled: bool) -> str:
    return "switched on" if enabled else "switched off"
