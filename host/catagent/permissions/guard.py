"""Decides a question: by a remembered answer, or by asking the user."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass

from catagent import limits
from catagent.errors import HostError
from catagent.net.browser import Browser
from catagent.permissions.actor import Actor
from catagent.permissions.dialogs import Dialog, Section, show
from catagent.permissions.questions import BUDGET, EVERYWHERE, Question
from catagent.storage.permissions import Permission, PermissionStore
from catagent.util.aio import paused


@dataclass(slots=True)
class _Pending:
    task: asyncio.Task[bool]
    waiting: int = 0


class Guard:
    def __init__(self, answers: PermissionStore, browser: Browser) -> None:
        self._answers = answers
        self._browser = browser
        self._pending: dict[tuple[str, str, str, int], _Pending] = {}
        self._windows: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def require(self, actor: Actor, question: Question) -> None:
        if not await self.allows(actor, question):
            raise HostError("permission_denied", f"The user did not give permission to {question.wish}.")

    async def allows(self, actor: Actor, question: Question) -> bool:
        if (known := self._known(actor, question)) is not None:
            return known
        key = (actor.owner, question.kind, question.subject, question.level)
        if key not in self._pending:
            self._pending[key] = _Pending(asyncio.create_task(self._ask(actor, question)))
        pending = self._pending[key]
        pending.waiting += 1
        try:
            with paused():
                allowed = await asyncio.shield(pending.task)
        finally:
            pending.waiting -= 1
            if not pending.waiting:
                self._pending.pop(key).task.cancel()
        if allowed and question.kind != "confirm":
            actor.allowed_once[question.kind, question.subject] = question.level
        return allowed

    def window(self, actor: Actor) -> asyncio.Lock:
        """An owner has one window at a time, so that a script cannot bury the screen."""
        return self._windows[actor.owner]

    def _known(self, actor: Actor, question: Question) -> bool | None:
        for subject in (question.subject, EVERYWHERE) if question.wide_wish else (question.subject,):
            verdict = self._answers.verdict(actor.owner, question.kind, subject, question.level)
            if verdict is not None:
                return verdict
        trusted = actor.script and actor.script.trusted and question.kind != BUDGET
        if trusted or actor.allowed_once.get((question.kind, question.subject), -1) >= question.level:
            return True
        return None

    async def _ask(self, actor: Actor, question: Question) -> bool:
        origin = [Section("Installed from", [actor.script.source])] if actor.script else []
        dialog = Dialog(
            f"{actor.label} wants to {question.wish}", [*question.sections, *origin], question.offered
        )
        try:
            async with asyncio.timeout(limits.QUESTION_SECONDS), self.window(actor):
                if (known := self._known(actor, question)) is not None:
                    return known
                choice = await show(self._browser, dialog)
        except (TimeoutError, HostError):
            return False
        if choice in ("always", "everywhere", "never"):
            wide = choice == "everywhere"
            subject, wish = (EVERYWHERE, question.wide_wish) if wide else (question.subject, question.wish)
            self._answers.put(
                Permission(actor.owner, question.kind, subject, choice != "never", question.level, wish)
            )
        return choice in ("once", "always", "everywhere")
