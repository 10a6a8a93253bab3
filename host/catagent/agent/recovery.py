"""Finds a change that may get a refused request accepted.

A script cannot know which model its user has, and every model refuses something. A change is only a guess
until the model answers, so the caller stores it only then.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from msgspec import structs
from msgspec.json import decode

from catagent.agent.adjusting import (
    adjusted,
    digest,
    is_mcp,
    names_of,
    removable_files,
    sent_files,
    value_key,
    without_files,
)
from catagent.agent.tokens import request_tokens
from catagent.providers.errors import ContextOverflowError, RejectionError
from catagent.providers.profile import SELF_HOSTED_WINDOW, Profile
from catagent.providers.refusals import EXCESS, FILE, OUTPUT_LIMIT, TOOLS, UNSUPPORTED, Cause
from catagent.providers.request import Request
from catagent.providers.tool_schemas import adapted
from catagent.providers.writing import tool_name
from catagent.storage.models import Level, ToolState
from catagent.types.messages import Media, ToolSpec

MOST_RETRIES = 8
MOST_REMEMBERED = 500
SMALLEST_BYTE_LIMIT = 500_000

_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens")
_OPTIONAL_FIELDS = {
    "stream_options": r"stream options|include usage",
    "store": r"\bstore\b",
    "include": r"(param\w*|field|argument) include\b|['\"`.]include\b|\binclude:|encrypted content.*support",
    "modalities": r"modalit",
    "reasoning.summary": r"summar",
    "thinking.display": r"\bdisplay",
    "generationConfig.responseModalities": r"response modalit",
    "generationConfig.thinkingConfig.includeThoughts": r"include thoughts",
}
"""The fields that catagent adds of its own accord, and the words by which an error refers to each."""
_REASONING = r"reason(ing|er)|think|effort|thought|chat template kwargs"
_BOUND = r"\bbound\b|binding|prefix|different conversation|(chang|modifi)ed"
_ANSWER_FORMAT = r"response (format|json|schema|mime)|(text|output config).format|structured output|json mode"
_TOOL_INDEX = re.compile(
    r"(?:tools?|functions?|declarations)(?: at index |[ .\[/#]+)(\d+)\b(?!\]?\.function decl)"
)


class Recovery:
    """The attempts at one request. `prepare` gives the next one, and `adjust` learns from its refusal."""

    def __init__(self, profile: Profile, request: Request) -> None:
        self.profile = profile
        """The model, with the adjustments that are being tried."""
        self.warnings: list[str] = []
        """How the latest attempt differs from what was asked for."""
        self._request = request
        self._lasting_warnings: list[str] = []
        self._retries = 0
        self._before_guesses: Profile | None = None
        self._reasoning_is_cleared = False
        """True once a guess that the reasoning level was at fault has proved wrong."""

    def prepare(self) -> Request:
        self.warnings = [*self._lasting_warnings]
        self._sent = adjusted(self.profile, self._request, self.warnings.append)
        return self._sent

    def adjust(self, error: RejectionError) -> bool:
        """Return whether there is a changed request to try."""
        self._retries += 1
        if self._retries > MOST_RETRIES or error.cause.is_moderation:
            return False
        if isinstance(error, ContextOverflowError):
            return self._fit_window(error)
        if error.status == 413 or error.cause.is_too_many_bytes:
            return self._files(error.cause) if error.cause.says(FILE) else self._fewer_bytes()
        remedies = (
            self._binding,
            self._repeated_field,
            self._indexed_tools,
            self._optional_field,
            self._replay,
            self._temperature,
            self._answer_format,
            self._tools,
            self._reasoning,
            self._output_limit,
            self._files,
        )
        if any(remedy(error.cause) for remedy in remedies):
            return True
        return error.is_bad_request and self._unexplained(error.cause)

    def _learn(self, **changes: Any) -> bool:
        """Change the model's adjustments. Return False if they were already so."""
        model = self.profile.model
        known = structs.replace(model.adjustments, **changes)
        self.profile = Profile(structs.replace(model, adjustments=known))
        return known != model.adjustments

    def _rename(self, field: str, new_name: str = "") -> bool:
        return self._learn(fields=self.profile.model.adjustments.fields | {field: new_name})

    def _field(self, path: str) -> Any:
        """Return a field of the refused request's body. The user's own extra fields are not included."""
        value: Any = self._sent.body_fields
        for name in path.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        return value

    def _sent_limit(self) -> tuple[str, int]:
        paths = (*_LIMIT_FIELDS, "generationConfig.maxOutputTokens")
        return next(((path, limit) for path in paths if (limit := self._field(path))), ("", 0))

    def _fit_window(self, error: ContextOverflowError) -> bool:
        """Learn the window, and return whether the request can fit it without a summary."""
        _, limit = self._sent_limit()
        size = request_tokens(self._sent) + limit
        window = error.window or (size if SELF_HOSTED_WINDOW <= size < self.profile.window else None)
        if not (window and self._learn(context_window=window)):
            return False
        retry = adjusted(self.profile, self._request, lambda _: None)
        is_smaller = len(retry.tools) < len(self._sent.tools) or (retry.room or limit) < limit
        return bool(error.window) and is_smaller and request_tokens(retry) < 0.8 * window

    def _binding(self, cause: Cause) -> bool:
        if self._field("thinking.block_binding"):
            return cause.says(rf"{_BOUND}|beta|adaptive") and self._learn(thinking_binding="client")
        if not (cause.says(r"thinking|signature", _BOUND) and self._has_replay()):
            return False
        # Only Anthropic's own API can be asked to drop the stale thinking itself.
        on_server = self.profile.vendor.wire == "anthropic" and not self._field("thinking.budget_tokens")
        is_new = not self.profile.model.adjustments.thinking_binding
        return is_new and self._learn(thinking_binding="server" if on_server else "client")

    def _has_replay(self) -> bool:
        return self._sent.replay and any(
            step.message.private.replay and step.message.private.origin == self.profile.origin
            for step in self._sent.history.steps
            if step.position >= self._sent.omissions.replay_from
        )

    def _replay(self, cause: Cause) -> bool:
        if not self._has_replay():
            return False
        fields = r"reasoning (content|details|text)|extra content|messages.*\breasoning\b(?! effort)"
        if cause.says(fields, UNSUPPORTED) and not cause.says("signature"):
            return self._rename("reasoning_content")
        if not cause.says(
            r"signature|encrypted|(thinking|reasoning)\W+(block|item)|\brs \w|type\W+reasoning"
        ):
            return False
        omissions = structs.replace(self._sent.omissions, replay_from=len(self._sent.history.messages))
        self._request = replace(self._request, omissions=omissions)
        return True

    def _repeated_field(self, cause: Cause) -> bool:
        """These fields are inside messages or tools, so an error about them looks like one about those."""
        if self._sent.cache and cause.names("cache_control"):
            return self._rename("cache_control")
        has_strict = self._sent.tools and self.profile.vendor.wire == "openai-responses"
        return bool(has_strict) and cause.says(r"\bstrict\b", UNSUPPORTED) and self._rename("strict")

    def _indexed_tools(self, cause: Cause) -> bool:
        """A tool's parameters can have any name, so an error about a tool must not be searched for fields."""
        is_about_tool = _TOOL_INDEX.search(cause.words) or cause.says(
            r"(schema|parameters) (for|of) (function|tool)"
        )
        return bool(is_about_tool) and self._tools(cause)

    def _optional_field(self, cause: Cause) -> bool:
        named = [path for path, words in _OPTIONAL_FIELDS.items() if cause.says(words)]
        named = [path for path in named if self._field(path) is not None]
        if (
            not self._sent.reasoning
            and self._field("generationConfig.thinkingConfig")
            and cause.says("think")
        ):
            named.append("generationConfig.thinkingConfig")
        changed = [path for path in named if self._rename(path)]
        return bool(changed)

    def _refuse_option(self, option: str, *, any_value: bool) -> bool:
        known = self.profile.model.adjustments
        if any_value:
            return self._learn(options=known.options | {option})
        return self._learn(values=(*known.values[-MOST_REMEMBERED:], value_key(self._request, option)))

    def _temperature(self, cause: Cause) -> bool:
        if self._sent.temperature is None or not cause.says("temperature"):
            return False
        depends = cause.says(rf"{_REASONING}|range|between|than|[<>]")
        return self._refuse_option("temperature", any_value=cause.says(UNSUPPORTED) and not depends)

    def _answer_format(self, cause: Cause) -> bool:
        vague = cause.says(r"schema|format|json|grammar") and not cause.says(rf"{TOOLS}|{FILE}")
        if self._sent.schema is None or not (vague or cause.says(_ANSWER_FORMAT)):
            return False
        depends = cause.says(rf"invalid (json )?schema|propert|keyword|context|\btype\W+(is|must)|{TOOLS}")
        return self._refuse_option("schema", any_value=cause.says(UNSUPPORTED) and not depends)

    def _reasoning(self, cause: Cause) -> bool:
        level = self._sent.reasoning
        if not (level and cause.says(_REASONING)):
            return False
        kind, known = self._field("thinking.type"), self.profile.model.adjustments
        may_switch = known.adaptive_thinking is None and self.profile.vendor.wire == "anthropic"
        if may_switch and kind in ("enabled", "adaptive") and cause.says("adaptive"):
            return self._learn(adaptive_thinking=kind == "enabled")
        field_is_unknown = cause.says(r"unknown|unrecogni|\bextra\b|unsupported param") and not cause.says(
            r"value|variant|none|minimal|disabled|between tools"
        )
        return self._use_level(None if field_is_unknown else self._next_level(cause))

    def _next_level(self, cause: Cause) -> Level | None:
        """Return the next least amount of reasoning, if the script asked for none."""
        level = self._sent.reasoning
        if self._request.reasoning != "off" or level == "low":
            return None
        if self.profile.vendor.reasoning_switch not in ("effort", "nested"):
            return None  # Such a vendor has only "on" and "off".
        lists_levels = cause.says(r"\blow\b", r"\bhigh\b") and not cause.says("minimal|between tools")
        sent_minimal = level == "minimal" or self._field("generationConfig.thinkingConfig.thinkingLevel")
        return "low" if lists_levels or sent_minimal else "minimal"

    def _use_level(self, level: Level | None) -> bool:
        return self._learn(
            reasoning=self.profile.model.adjustments.reasoning | {self._request.reasoning: level}
        )

    def _output_limit(self, cause: Cause) -> bool:
        field, limit = self._sent_limit()
        if not (limit and cause.says(OUTPUT_LIMIT)):
            return False
        lower = [number for number in cause.numbers if 256 <= number < limit and number not in (400, 422)]
        if lower:
            return self._learn(output_limit=max(lower) - cause.says(r"exclusive"))
        others = [name for name in _LIMIT_FIELDS if name != field]
        wanted = next(filter(cause.names, others), "")
        if not (wanted or cause.says(UNSUPPORTED)) or cause.says(r"too (large|high|big)|exceed"):
            return limit > 4096 and cause.says(EXCESS) and self._learn(output_limit=max(limit // 4, 4096))
        renamed = self.profile.model.adjustments.fields
        if original := next((old for old, new in renamed.items() if new == field), None):
            return self._rename(original)
        guess = others[0] if self.profile.vendor.wire == "openai" else ""
        return self._rename(field, wanted or guess)

    def _tools(self, cause: Cause) -> bool:
        tools, known = self._sent.tools, self.profile.model.adjustments
        # An error about a call in the history, or one that the model just wrote, is not about a definition.
        if not tools or cause.says(
            r"(tool|function) (call|use|result|response)s?\b(?! (is|are) not)",
            "messages|contents|\\bids?\\b|failed",
        ):
            return False
        if culprits := list(self._named_tools(cause)):
            if self._retries == MOST_RETRIES and self._without_mcp_tools():
                return True
            return self._demote(culprits, leave_out=True)
        if cause.says(
            TOOLS, EXCESS, r"many|array|number|count|items|\d+ (tools|func)|(tools|functions) (is|exc)"
        ):
            stated = [number for number in cause.numbers if 1 < number < len(tools)]
            return self._learn(most_tools=max(stated, default=len(tools) // 2 or 1))
        if (
            cause.refuses_all_tools
            and not cause.says(FILE)
            and not (self._sent.reasoning and cause.says(_REASONING))
        ):
            return not self._request.needs_tools and self._learn(options=known.options | {"tools"})
        if cause.says(r"schema|grammar") or cause.says(TOOLS, "parameters|definition|declaration"):
            return self._demote(tools, leave_out=False) or self._without_mcp_tools()
        return False

    def _named_tools(self, cause: Cause) -> Iterator[ToolSpec]:
        if not cause.says(rf"{TOOLS}|schema"):
            return
        indexes = {int(index) for index in _TOOL_INDEX.findall(cause.words) if len(index) < 6}
        for index, tool in enumerate(self._sent.tools):
            name = re.escape(tool_name(tool.name))
            # A name that is an ordinary word counts only in quotes, or after "tool" or "function".
            start = "(?<![\\w-])" if "_" in name else "((tool|function):? |['\"`])"
            if index in indexes or re.search(rf"{start}{name}(?![\w-])", cause.text, re.I):
                yield tool

    def _demote(self, tools: list[ToolSpec], *, leave_out: bool) -> bool:
        """Send each tool with a simpler schema. If there is none, leave the tool out."""
        originals = {tool.name: tool for tool in self._request.tools}
        states: dict[str, ToolState] = dict(
            [*self.profile.model.adjustments.tools.items()][-MOST_REMEMBERED:]
        )
        for tool in tools:
            original = originals[tool.name]
            if decode(adapted(original, simplify=True).parameters) != decode(tool.parameters):
                states[digest(original)] = "simplified"
            elif leave_out:
                states[digest(original)] = "left out"
        return self._learn(tools=states)

    def _without_mcp_tools(self) -> bool:
        """The last resort when the faulty tools cannot be found. It is not remembered."""
        if names := [tool.name for tool in self._sent.tools if is_mcp(tool)]:
            self._request = replace(self._request, tools=[t for t in self._request.tools if not is_mcp(t)])
            self._lasting_warnings.append(
                f"The provider refused some MCP tools, so all of these were left out: {names_of(names)}."
            )
        return bool(names)

    def _files(self, cause: Cause) -> bool:
        if not (cause.says(FILE) and removable_files(self._sent)):
            return False
        images = sum(media.kind == "image" for media in sent_files(self._sent, self._sent.history.steps))
        if cause.says(r"too many|number of|\d+ image(s|\(s\))|(\b1|one|single) image|image count|过多|最多"):
            stated = [number for number in cause.numbers if number < images]
            return self._learn(most_images=max(stated, default=images // 2 or 1)) or self._suspect_files()
        if cause.refuses_all_images and self._learn(most_images=0):
            return True
        return self._suspect_files()

    def _new_files(self) -> list[Media]:
        """Return the removable files that came after this model's last answer."""
        steps = self._sent.history.steps
        answers = [i for i, step in enumerate(steps) if step.message.private.origin == self.profile.origin]
        new = sent_files(self._sent, steps[answers[-1] if answers else 0 :])
        return [media for media in removable_files(self._sent) if media in new]

    def _suspect_files(self) -> bool:
        return self._omit(self._new_files() or removable_files(self._sent))

    def _omit(self, files: list[Media]) -> bool:
        omissions = without_files(self._request.omissions, files, self._lasting_warnings.append)
        self._request = replace(self._request, omissions=omissions)
        return bool(files)

    def _fewer_bytes(self) -> bool:
        files = removable_files(self._sent)
        size = sum(map(self._sent.size_of, sent_files(self._sent, self._sent.history.steps)))
        if files and size > SMALLEST_BYTE_LIMIT:
            self._learn(file_bytes=size * 3 // 4)
        return self._omit(files[: (len(files) + 1) // 2])

    def _unexplained(self, cause: Cause) -> bool:
        """Some servers say only "invalid argument". Suspect what models refuse most often."""
        if self._before_guesses is None:
            self._before_guesses = self.profile
        if self._request.reasoning == "off" and self._sent.reasoning and not self._reasoning_is_cleared:
            if level := self._next_level(cause):
                return self._use_level(level)
            self._reasoning_is_cleared = True
            self._learn(reasoning=self._before_guesses.model.adjustments.reasoning)
        if self._omit(self._new_files()):
            return True
        suspects = (
            [] if cause.says(r"messages|contents|model|param \w") else [*filter(is_mcp, self._sent.tools)]
        )
        if not suspects or self._demote(suspects, leave_out=False):
            return bool(suspects)
        return self._without_mcp_tools()
