"""Decides permission questions, from a remembered answer or by asking the user."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import unquote

from catagent import limits
from catagent.errors import HostError
from catagent.net.browser import Browser
from catagent.permissions import questions
from catagent.permissions.actor import SKILL_PREFIX, USER, Actor
from catagent.permissions.data_flow import Outgoing
from catagent.permissions.dialogs import Dialog, Section, show
from catagent.permissions.questions import CONFIRM, TRANSFER, Level, Question
from catagent.permissions.supervisor import Supervisor
from catagent.storage.database import Database
from catagent.storage.permissions import Permission, PermissionStore
from catagent.util.aio import paused

_YES = ("once", "conversation", "always", "wider")
_PRIVATE_NOTE = "This comes from a private window. Your answer is forgotten when you close the last one."


@dataclass(slots=True)
class _Pending:
    """A question that is open or queued. Callers with the same question share it."""

    choice: asyncio.Task[str]
    waiting: int = 0


class Guard:
    def __init__(self, store: PermissionStore, supervisor: Supervisor, browser: Browser) -> None:
        self._store = store
        self._supervisor = supervisor
        self._browser = browser
        self._pending: dict[object, _Pending] = {}
        self._windows: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @cached_property
    def _private_store(self) -> PermissionStore:
        """The answers given for private windows. They name sites and titles, so they stay in memory."""
        return PermissionStore(Database(None))

    def forget_private_answers(self) -> None:
        vars(self).pop("_private_store", None)

    def forget_removed_scripts(self) -> None:
        """Removing a script deletes its stored answers. This does the same for those in memory."""
        if "_private_store" in vars(self):
            for owner in {answer.owner for answer in self._private_store.all()}:
                if not owner.startswith(SKILL_PREFIX) and not self._supervisor.permits(Actor(owner)):
                    self._private_store.forget(owner)

    async def require(self, actor: Actor, *asked: Question) -> None:
        """Raise `permission_denied` unless every question gets a yes. Those that are open share a window."""
        if not await self.allows(actor, *asked):
            refused = [question for question in asked if not self.verdict(actor, question)] or asked
            action = questions.combined(refused).action
            raise HostError("permission_denied", f"The user did not give permission to {action}.")

    async def require_site(
        self, actor: Actor, origin: str, level: Level, outgoing: Outgoing | None = None
    ) -> None:
        """Require consent for a site, and for `outgoing` if it could carry another site's data there."""
        await self.require(actor, questions.site(origin, level), *self.transfers(actor, origin, outgoing))

    def transfers(self, actor: Actor, destination: str, outgoing: Outgoing | None) -> list[Question]:
        """A question for each other site whose data could reach `destination` in `outgoing`."""
        flow = actor.flow
        if not (flow and outgoing) or flow.skill_arguments == "" or not (sources := flow.sources):
            return []
        if outgoing.is_url and (
            flow.knows(outgoing.text) or self._is_allowed_home_page(actor, outgoing.text)
        ):
            return []
        flow.add_composed(outgoing.text)
        shown = flow.skill_arguments or (unquote(outgoing.text) if outgoing.is_url else outgoing.text)
        return [questions.transfer(source, destination, shown) for source in sorted(sources - {destination})]

    async def allows(self, actor: Actor, *asked: Question) -> bool:
        verdicts = [self.verdict(actor, question) for question in asked]
        if False in verdicts or all(verdicts):
            return all(verdicts)
        undecided = [question for question, verdict in zip(asked, verdicts, strict=True) if verdict is None]
        choice = await self._shared_choice(actor, undecided)
        for question in undecided:
            if choice == "conversation" and question.kind == TRANSFER and actor.flow:
                stored = questions.in_conversation(question, actor.flow.ensure_key(), actor.flow.record.title)
                self._remember(actor, stored, allowed=True)
            elif choice in ("once", "conversation") and question.kind != CONFIRM:
                actor.allowed_once[_key(actor, question)] = question.level
        # The user may have changed something else while the window was open.
        verdicts = [self.verdict(actor, question) for question in asked]
        return all(verdicts) or (choice in _YES and False not in verdicts)

    def verdict(self, actor: Actor, question: Question) -> bool | None:
        """The answer as things stand now, or None if the user would have to be asked."""
        script = self._supervisor.check(actor)
        for each in filter(None, (question, question.wider)):
            saved = self._saved(actor, each)
            if saved is not None:
                return saved
        if script and script.trusted and not question.ignores_trust:
            return True
        keys = actor.flow.keys if actor.flow and question.kind == TRANSFER else ()
        if any(self._saved(actor, questions.in_conversation(question, key, "")) for key in keys):
            return True
        return True if actor.allowed_once.get(_key(actor, question), -1) >= question.level else None

    def describe(self, actor: Actor) -> str:
        """Who is asking, as the subject of a sentence."""
        script = self._supervisor.check(actor)
        if script:
            owner = f"the script “{script.name[:80]}”"
            who = f"the task “{actor.task[:80]}” of {owner}" if actor.task else owner
        else:
            who = f"your task “{actor.task[:80]}”" if actor.task else "your own conversation"
        if actor.skills:
            who = f"the skill “{actor.skills[0][:80]}”, working for {who},"
        return who[0].upper() + who[1:]

    def window(self, actor: Actor) -> asyncio.Lock:
        """An owner may have one window open at a time, so that a script cannot bury the screen."""
        return self._windows[actor.owner]

    def _saved(self, actor: Actor, question: Question) -> bool | None:
        """The answers given for normal windows also hold in private ones. A no in either place wins."""
        stores = (self._store, self._private_store) if actor.window.private else (self._store,)
        about = (_holder(actor, question), question.kind, question.subject, question.level)
        return min((saved for store in stores if (saved := store.verdict(*about)) is not None), default=None)

    def _is_allowed_home_page(self, actor: Actor, url: str) -> bool:
        """The consent must name the site. Under "all sites", the host name itself could carry data."""
        named = questions.site(url.strip().removesuffix("/"), Level.FETCH)
        return bool(self._saved(actor, named)) or _key(actor, named) in actor.allowed_once

    async def _shared_choice(self, actor: Actor, asked: Sequence[Question]) -> str:
        key = (
            actor.task,
            actor.skills,
            actor.window,
            *((*_key(actor, question), question.level) for question in asked),
        )
        if key not in self._pending:
            self._pending[key] = _Pending(asyncio.create_task(self._ask(actor, asked)))
        pending = self._pending[key]
        pending.waiting += 1
        try:
            with paused():
                return await asyncio.shield(pending.choice)
        finally:
            pending.waiting -= 1
            if not pending.waiting:
                self._pending.pop(key).choice.cancel()

    async def _ask(self, actor: Actor, asked: Sequence[Question]) -> str:
        """Show the questions when it is their turn, and return the choice. Without one, return ""."""
        try:
            async with self.window(actor):
                verdicts = [self.verdict(actor, question) for question in asked]
                if False in verdicts or all(verdicts):  # The answer to an earlier window has settled them.
                    return ""
                async with asyncio.timeout(limits.QUESTION_SECONDS):
                    choice = await show(self._browser, self._dialog(actor, questions.combined(asked)))
                self._supervisor.check(actor)  # A script that has just been removed must leave no answer.
        except (TimeoutError, HostError):
            return ""
        for question in asked:
            # Refusing a transfer says nothing about the site's consent, which was asked along with it.
            if choice == "always" or (choice == "never" and question.kind == asked[-1].kind):
                self._remember(actor, question, allowed=choice == "always")
            elif choice == "wider" and question.wider:
                self._remember(actor, question.wider, allowed=True)
        return choice

    def _dialog(self, actor: Actor, question: Question) -> Dialog:
        script = self._supervisor.check(actor)
        origin = [Section("Installed from", [script.source])] if script else []
        title = f"{self.describe(actor)} wants to {question.action}"
        private = actor.window.private
        note = [Section(_PRIVATE_NOTE)] if private and "always" in question.choices else []
        return Dialog(
            title,
            [*question.sections, *note, *origin],
            question.choices,
            large=any(section.items for section in question.sections),
            private=private,
        )

    def _remember(self, actor: Actor, question: Question, *, allowed: bool) -> None:
        holder = _holder(actor, question)
        store = self._private_store if actor.window.private else self._store
        store.put(
            Permission(holder, question.kind, question.subject, allowed, question.level, question.action)
        )


def _holder(actor: Actor, question: Question) -> str:
    """Whose permission the answer is."""
    if question.per_skill and actor.owner == USER and actor.skills:
        return SKILL_PREFIX + actor.skills[0]
    return actor.owner


def _key(actor: Actor, question: Question) -> tuple[str, ...]:
    return (_holder(actor, question), question.kind, question.subject, question.detail)
