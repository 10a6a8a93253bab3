"""The sandboxes in which the browser runs SkillScripts. There is one per owner, skill and kind of window."""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable
from contextlib import suppress

from catagent import limits
from catagent.errors import HostError
from catagent.net.browser import Browser, Peer
from catagent.permissions.actor import Actor, Window
from catagent.util import new_id
from catagent.util.aio import deadline
from catagent.util.javascript import with_loop_checks


class Sandbox:
    """The browser keeps a sandbox open for as long as the host's `sandbox.open` call is pending."""

    def __init__(self, browser: Browser, version: object) -> None:
        self.id = new_id()
        self.version = version
        self.loaded: set[tuple[str, str]] = set()
        """The scripts and libraries that have already been sent to the sandbox."""
        self.peer: asyncio.Future[Peer] = asyncio.Future()
        self.failure: HostError | None = None
        self.runs: set[asyncio.Task[str]] = set()
        self._idle: asyncio.TimerHandle | None = None
        self._browser = browser
        self._open_call = asyncio.create_task(self._keep_open(), context=contextvars.Context())

    async def run(self, work: Callable[[Peer], Awaitable[str]], seconds: float, label: str) -> str:
        """Raises TimeoutError after `seconds`. A timeout or a cancellation closes the whole sandbox."""

        async def started() -> str:
            return await work(await asyncio.shield(self.peer))

        if self._idle:
            self._idle.cancel()
        try:
            async with deadline(seconds):
                self.runs.add(task := asyncio.create_task(started()))
                return await task
        except TimeoutError:
            self.end(f"{label} hit its timeout")
            raise
        except asyncio.CancelledError:
            current = asyncio.current_task()
            if self.failure and not (current and current.cancelling()):
                raise HostError(self.failure.code, self.failure.message) from None
            self.end(f"{label} was cancelled")
            raise
        finally:
            self.runs.discard(task)
            if not self.runs and not self.failure:
                loop = asyncio.get_running_loop()
                self._idle = loop.call_later(limits.SANDBOX_IDLE_SECONDS, self.end, "it was idle")

    def end(self, cause: str) -> None:
        """Close the sandbox. Ending a busy loop in it may close the other sandboxes too."""
        if not self.failure:
            self._closing = asyncio.create_task(self._close(cause, force=bool(self.runs)))
            self._fail(HostError("cancelled", f"The sandbox was stopped, because {cause}."))

    async def _close(self, cause: str, *, force: bool) -> None:
        with suppress(HostError):
            await self._browser.do("sandbox.close", id=self.id, force=force, cause=cause)

    async def _keep_open(self) -> None:
        try:
            await self._browser.do("sandbox.open", id=self.id)
        except HostError as error:
            self._fail(error)

    def _fail(self, failure: HostError) -> None:
        self.failure = self.failure or failure
        for task in self.runs:
            task.cancel()


class Sandboxes:
    def __init__(self, browser: Browser) -> None:
        self._browser = browser
        self.can_be_stopped = True
        """False in Firefox, where sandboxes run on the extension's thread and loops must stop themselves."""
        self._open: dict[tuple[str, str, Window], Sandbox] = {}

    def stoppable(self, code: str) -> str:
        return code if self.can_be_stopped else with_loop_checks(code)

    def get(self, actor: Actor, name: str, version: object) -> Sandbox:
        known = self._open.get(wanted := (actor.owner, name, actor.window))
        if known and not known.failure and known.version == version:
            return known
        if known:
            known.end("its skill was updated")
        self._open = {key: sandbox for key, sandbox in self._open.items() if not sandbox.failure}
        if len(self._open) >= limits.SANDBOXES:
            spare = next((key for key, sandbox in self._open.items() if not sandbox.runs), None)
            if spare is None:
                raise HostError(
                    "rate_limit", f"{limits.SANDBOXES} sandboxes are running. Wait for one to end."
                )
            self._open.pop(spare).end("it was idle")
        self._open[wanted] = Sandbox(self._browser, version)
        return self._open[wanted]

    def attach(self, sandbox_id: str, peer: Peer) -> None:
        """The browser has opened this sandbox's port."""
        for sandbox in self._open.values():
            if sandbox.id == sandbox_id and not sandbox.peer.done():
                sandbox.peer.set_result(peer)

    def end_private(self) -> None:
        for (*_, window), sandbox in self._open.items():
            if window.private:
                sandbox.end("the last private window was closed")

    def end_outdated(self, version_of: Callable[[str], object], may_run: Callable[[str], bool]) -> None:
        """`version_of` takes a skill's name, and `may_run` an owner."""
        for (owner, name, _), sandbox in self._open.items():
            if sandbox.version is not None and sandbox.version != version_of(name):
                sandbox.end("its skill was updated or removed")
            elif not may_run(owner):
                sandbox.end("its script was switched off or removed")
