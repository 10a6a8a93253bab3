"""The base of each wire format's reader."""

from abc import ABC, abstractmethod

import msgspec

from catagent.providers.profile import Profile
from catagent.providers.response import Response


class Shape(msgspec.Struct, gc=False):
    """A piece of a provider's event. Servers leave out any field, so all have defaults."""


class Reader(ABC):
    """Reads one answer's events into a `Response`."""

    def __init__(self, profile: Profile, response: Response) -> None:
        self.profile = profile
        self.response = response
        self.ended = False
        """The stream's last event has come."""
        self.complete = False
        """The answer is whole, though its usage may still follow."""

    @abstractmethod
    def feed(self, event: bytes) -> None:
        """Raises ValueError for what is no event of this format."""

    @abstractmethod
    def flush(self) -> None:
        """Called once the answer is complete and nothing more will come."""
