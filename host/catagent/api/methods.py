"""The one door: every method, and the grant that a script needs to call it."""

import re
from collections.abc import Awaitable, Callable
from typing import Any, Generic, TypeVar

import msgspec

from catagent import jsontext
from catagent.api import conversation, model, opfs, scripts
from catagent.api.session import Context, Session
from catagent.errors import HostError
from catagent.messaging.port import Call
from catagent.storage.scripts import Script
from catagent.userscripts.grants import CONVERSATION, MODEL, OPFS

P = TypeVar("P")

EXTENSION_ONLY = None


class Method(Generic[P]):
    def __init__(
        self, grant: str | None, params: type[P], run: Callable[[Context, P], Awaitable[object]]
    ) -> None:
        self.grant = grant
        self.params = msgspec.json.Decoder(params)
        self.run = run


METHODS: dict[str, Method[Any]] = {
    "conversation.create": Method(CONVERSATION, conversation.Create, conversation.create),
    "conversation.get": Method(CONVERSATION, conversation.Target, conversation.get),
    "conversation.chat": Method(CONVERSATION, conversation.Chat, conversation.chat),
    "conversation.getMessages": Method(CONVERSATION, conversation.Target, conversation.get_messages),
    "conversation.clear": Method(CONVERSATION, conversation.Target, conversation.clear),
    "conversation.save": Method(CONVERSATION, conversation.Target, conversation.save),
    "conversation.release": Method(CONVERSATION, conversation.Target, conversation.release),
    "model.list": Method(MODEL, msgspec.Struct, model.list_models),
    "model.get": Method(MODEL, model.Named, model.get),
    "model.getDefault": Method(MODEL, msgspec.Struct, model.get_default),
    "model.getSummary": Method(MODEL, msgspec.Struct, model.get_summary),
    "opfs.write": Method(OPFS, opfs.Write, opfs.write),
    "opfs.read": Method(OPFS, opfs.Read, opfs.read),
    "opfs.list": Method(OPFS, opfs.At, opfs.list_entries),
    "opfs.delete": Method(OPFS, opfs.At, opfs.delete),
    "opfs.readAttachment": Method(OPFS, opfs.Named, opfs.read_attachment),
    "scripts.watch": Method(EXTENSION_ONLY, msgspec.Struct, scripts.watch),
}


async def dispatch(session: Session, call: Call) -> object:
    method = METHODS.get(call.method)
    if method is None:
        raise HostError("not_found", f'Method "{call.method[:100]}" not found. Is the host up to date?')
    script = _admit(session, call.method, method.grant) if session.caller.kind == "script" else None
    try:
        params = jsontext.decode(method.params, call.body)
    except ValueError as error:
        cause = re.sub(r"`\$\.(prompt\.)?", "`", str(error))
        raise HostError("invalid_argument", f"Invalid argument to {call.method}: {cause}.") from error
    return await method.run(Context(session, call, script), params)


def _admit(session: Session, method: str, grant: str | None) -> Script:
    # Looked up on every call, so that removing a script also stops the pages it already runs in.
    script = session.app.scripts.find(session.caller.id)
    if script is None or not script.enabled:
        raise HostError("permission_denied", "This script has been switched off or removed.")
    if grant is EXTENSION_ONLY:
        raise HostError("permission_denied", f"Scripts may not call {method}.")
    if grant not in script.grants:
        raise HostError("permission_denied", f"Add `// @grant {grant}` to the script and install it again.")
    return script
