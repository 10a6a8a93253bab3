"""Makes an edit ask for confirmation before it deletes something that the user saved."""

from collections.abc import Collection, Sequence

from catagent.errors import HostError

Accepted = Collection[str] | None
"""The losses that the user has read and agreed to. None accepts every loss."""


class UnconfirmedError(HostError):
    """The edit needs confirmation. Show `losses`, and if the user agrees, retry with them as `accepted`."""

    def __init__(self, losses: Sequence[str]) -> None:
        super().__init__("invalid_argument", f"This change needs your confirmation. {' '.join(losses)}")
        self.losses = self.details["losses"] = losses


def require_accepted(losses: Sequence[str], accepted: Accepted) -> None:
    if accepted is not None and any(loss not in accepted for loss in losses):
        raise UnconfirmedError(losses)


def changed_meanwhile(subject: str) -> HostError:
    """Return the error for an edit that was based on settings which have changed since."""
    return HostError(
        "invalid_argument",
        f"{subject} was changed somewhere else in the meantime, so nothing was saved. "
        "Check its current settings, then try again.",
    )
