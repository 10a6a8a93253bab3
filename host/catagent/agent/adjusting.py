"""Applies what is known about a model's limits to a request, before the request is sent."""

import hashlib
from collections.abc import Callable
from dataclasses import replace

from msgspec import structs
from msgspec.json import encode

from catagent.agent.tokens import request_tokens, tools_fit
from catagent.providers.profile import Profile
from catagent.providers.request import Request
from catagent.providers.tool_schemas import adapted
from catagent.types.history import Step
from catagent.types.messages import Media, Omissions, ToolSpec

Warn = Callable[[str], None]

MOST_NAMES = 10
TEMPLATE_TOKENS = 256
"""An allowance for what a server's chat template adds to the prompt."""
TO_TRY_AGAIN = "catagent remembers this until you edit the model."


def adjusted(profile: Profile, request: Request, warn: Warn) -> Request:
    """Return a copy of the request that the model is expected to take, and warn of what it loses."""
    known = profile.model.adjustments
    sent = replace(request, tools=_tools(profile, request, warn))
    sent.cache = request.cache and "cache_control" not in known.fields
    sent.replay = request.replay and "reasoning_content" not in known.fields
    if request.temperature is not None and _is_refused(profile, request, "temperature"):
        sent.temperature = None
        warn("The model refused the `temperature` option, so it was left out.")
    if request.schema is not None and _is_refused(profile, request, "schema"):
        sent.schema = None  # The prompt still describes it, and the answer is still checked.
    if request.reasoning in known.reasoning:
        sent.reasoning = known.reasoning[request.reasoning]
        if sent.reasoning is None:
            warn("The model refused the `reasoning` option, so it was left out.")
        elif (sent.reasoning, profile.vendor.wire) != ("minimal", "anthropic"):  # That is Claude's "off".
            warn("The model cannot switch reasoning off, so it reasoned as little as it can.")
    if limit := min(filter(None, (request.max_tokens, profile.model.max_tokens)), default=0):
        if known.output_limit and limit > known.output_limit:
            warn(f"The model writes at most {known.output_limit:,} tokens, so the output limit was lowered.")
        if any(name.startswith("max_") and not new for name, new in known.fields.items()):
            warn("The model refused the output limit, so it was left out.")
    if request.history.has_files:
        sent.omissions = _within_file_limits(profile, sent, warn)
    if known.thinking_binding == "client" or (known.thinking_binding and request.reasoning == "off"):
        sent.omissions = _without_stale_thinking(sent)
    if known.context_window:
        # Many servers refuse a request whose prompt and output limit do not fit the window together.
        room = profile.window - request_tokens(sent) * 9 // 8 - TEMPLATE_TOKENS
        sent.room = max(room, profile.window // 8)
    return sent


def digest(*values: object) -> str:
    return hashlib.sha256(encode(values)).hexdigest()[:16]


def value_key(request: Request, option: str) -> str:
    """Identify an option's value. Whether a model takes it can also depend on the reasoning level."""
    return digest(option, getattr(request, option), request.reasoning)


def names_of(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMES} more" if names[MOST_NAMES:] else ""
    return ", ".join(f'"{name}"' for name in names[:MOST_NAMES]) + more


def is_mcp(tool: ToolSpec) -> bool:
    return tool.name.startswith("mcp_")


def _is_refused(profile: Profile, request: Request, option: str) -> bool:
    known = profile.model.adjustments
    return option in known.options or value_key(request, option) in known.values


def _tools(profile: Profile, request: Request, warn: Warn) -> list[ToolSpec]:
    known, tools = profile.model.adjustments, request.tools
    if tools and not request.needs_tools:
        if "tools" in known.options:
            warn(f"The model refused the built-in tools, so they were left out. {TO_TRY_AGAIN}")
            return []
        if known.context_window and not tools_fit(tools, profile.window):
            warn("The built-in tools do not fit the model's context window, so they were left out.")
            return []
    states = {tool.name: known.tools.get(digest(tool)) for tool in tools} if known.tools else {}
    if refused := [name for name, state in states.items() if state == "left out"]:
        warn(
            f"The provider refused the definition of these tools, so they were left out: {names_of(refused)}."
        )
        tools = [tool for tool in tools if tool.name not in refused]
    if known.most_tools and len(tools) > known.most_tools:
        surplus = [tool.name for tool in sorted(tools, key=is_mcp)[known.most_tools :]]
        warn(
            f"The model takes at most {known.most_tools} tools, so these were left out: {names_of(surplus)}."
        )
        tools = [tool for tool in tools if tool.name not in surplus]
    if profile.vendor.wire == "gemini" and not states:  # Gemini takes any JSON Schema.
        return tools
    return [adapted(tool, simplify=states.get(tool.name) == "simplified") for tool in tools]


def sent_files(request: Request, steps: list[Step]) -> list[Media]:
    """Return the images, PDFs and audio that these steps send, oldest first."""
    return [
        media
        for step in steps
        for message in (step.message, *step.results)
        for media in message.private.media
        if media.copy and media.kind != "text" and media.copy not in request.omissions.files
    ]


def removable_files(request: Request) -> list[Media]:
    """Return the files that may be replaced by notes. Those of the question being asked never are."""
    steps = request.history.steps
    return sent_files(request, steps[:-1] if steps[-1].message.role == "user" else steps)


def without_files(omissions: Omissions, files: list[Media], warn: Warn) -> Omissions:
    if files:
        names = names_of([media.attachment.name for media in files])
        warn(f"The provider cannot take all of this conversation's files. The model no longer sees {names}.")
    return structs.replace(omissions, files=omissions.files | {media.copy for media in files if media.copy})


def _within_file_limits(profile: Profile, request: Request, warn: Warn) -> Omissions:
    """Past a limit, go down to half of it, so that the start of the request changes only rarely."""
    known, files = profile.model.adjustments, sent_files(request, request.history.steps)
    most = profile.vendor.most_images if known.most_images is None else known.most_images
    most_bytes = known.file_bytes or profile.vendor.file_bytes
    count, size = sum(media.kind == "image" for media in files), sum(map(request.size_of, files))
    newest, removed = sent_files(request, request.history.steps[-1:]), []
    too_many, too_large = count > most, size > most_bytes
    for media in removable_files(request) if too_many or too_large else ():
        share = 1 if media in newest else 2
        if (too_many and media.kind == "image" and count > most // share) or (
            too_large and size > most_bytes // share and media is not files[-1]
        ):
            removed.append(media)
            count, size = count - (media.kind == "image"), size - request.size_of(media)
    return without_files(request.omissions, removed, warn)


def _without_stale_thinking(request: Request) -> Omissions:
    """Claude refuses its earlier thinking once anything that came before that thinking has changed."""
    history, omissions = request.history, request.omissions
    changes = (history.steps[0].position, history.stubbed_at, len(omissions.files))
    prefix = digest(request.system, request.tools, changes)
    if prefix == omissions.prefix:
        return omissions
    return structs.replace(omissions, prefix=prefix, replay_from=len(history.messages))
