"""A limit on a total that is slow to count."""

from collections.abc import Callable

from catagent.errors import HostError


class Quota:
    """It adds up what it admits, and counts afresh only when that passes the limit.

    So nothing has to be given back. What other processes add is seen at the next count.
    """

    def __init__(self, most: int, count: Callable[[], int], refusal: str, at_most: int | None = None) -> None:
        """`refusal` has {} for the limit. `at_most` is a bound on the total, if one is cheap to know."""
        self._most = most
        self._count = count
        self._refusal = refusal
        self._total = most if at_most is None else at_most

    def admit(self, size: int) -> None:
        if size <= 0:
            return
        if self._total + size > self._most:
            self._total = self._count()
            if self._total + size > self._most:
                raise HostError("quota_exceeded", self._refusal.format(f"{self._most // 2**20:,} MiB"))
        self._total += size
