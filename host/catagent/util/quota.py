"""Enforces a limit on a total size that is slow to measure."""

from collections.abc import Callable

from catagent.errors import HostError


class Quota:
    """Keeps a running estimate of the total, and measures it again only when that passes the limit.

    Callers therefore never have to report freed space. Space that other processes use is noticed at the next
    measurement.
    """

    def __init__(
        self, limit: int, count: Callable[[], int], message: str, at_most: int | None = None
    ) -> None:
        """`count` measures the total. `message` is the error text, with {} in place of the limit.

        `at_most` is an upper bound on the current total. Without it, the first `admit` has to measure.
        """
        self._limit = limit
        self._count = count
        self._message = message
        self._total = limit if at_most is None else at_most

    def admit(self, size: int) -> None:
        """Add `size` bytes to the total, or raise `quota_exceeded` if they do not fit."""
        if size <= 0:
            return
        if self._total + size > self._limit:
            self._total = self._count()
            if self._total + size > self._limit:
                raise HostError("quota_exceeded", self._message.format(f"{self._limit // 2**20:,} MiB"))
        self._total += size
