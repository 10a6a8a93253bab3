"""What a backup would bring in. Making a plan changes nothing."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from catagent.errors import HostError


@dataclass(slots=True)
class Plan:
    steps: list[tuple[str, Callable[[], Awaitable[object]]]] = field(default_factory=list)
    """Each with the line that shows it to the user."""
    notes: list[str] = field(default_factory=list)

    @property
    def lines(self) -> list[str]:
        return [line for line, _ in self.steps]

    async def carry_out(self) -> list[str]:
        """A step that fails does not stop the others. Returns the failures."""
        failures = []
        for line, step in self.steps:
            try:
                await step()
            except HostError as error:
                failures.append(f"{line}: {error.message}")
        return failures
