"""Works out what a provider's error is about.

Every server words its errors differently, so nothing here looks for a whole phrase. A kind of refusal is
recognised by its subject (the prompt, an image, the tools) together with what is said about that subject.
"""

import json
import re
from collections.abc import Iterator

CAUSE_CHARACTERS = 4000
SMALLEST_WINDOW = 500

_ECHOED_FIELDS = {"input", "body", "request", "failed_generation", "flagged_input", "request_id", "user_id"}
_TEXT_FIELDS = {"error", "errors", "message", "msg", "detail", "raw"}
_BOILERPLATE = re.compile(
    r"https?://\S+|\b[0-9a-f-]{20,}\b|(invalid|bad)[ _-]?(request|input|prompt)([ _]?error)?|extra inputs"
    r"|\binput (?=should|tag)|\b(error|status)[ _]code\W+\d+",
    re.I,
)

EXCESS = (
    r"exce[es]|too (long|large|big|many|much|high)|(long|larg|bigg|great|high)er than|more \w* ?than|overflow"
    r"|\bover (the|its|\d)|beyond|\babove|surpass|outgr|\bfit|not enough|no room|(ran|run|is) out of|\bfull\b"
    r"|\bmax|limit|reduce|shorte[nr]|at most|up to|(less|fewer|smaller) than|\brange\b|between|\bonly\b|[<>]"
    r"|超|过长|太长|过大|上限|最大"
)
OUTPUT_LIMIT = (
    r"max(imum)? ?(new|output|completion|gen\w*) ?(tokens|len)|\bmax(imum)? tokens|(output|completion) token"
    r"|output (limit|length)|num predict"
)
FILE = (
    r"image|picture|photo|vision\b|multi.?modal|\bpdf|audio|\bmedia\b|mime|base ?64|inline data|pixel"
    r"|\bfile (data|content|type|part)|图片|图像"
)
TOOLS = r"tool|function|工具"
UNSUPPORTED = (
    r"unsupport|unknown|unrecogni|unexpected|unavailable|\bextra\b|additional propert|deprecated|forbidden"
    r"|(not|n't|no longer) (\w+ ){0,2}(support|allow|permit|accept|recogni|availab|enabled|implement|known)"
    r"|no such|instead|不支持"
)

_RATE = (
    r"rate.?limit|\b[tr]p[mdh]\b|(per|a|each|/) ?(sec|min|hour|day|week|month)|(dai|hour|week|month)ly|quota"
    r"|throttl|too many requests|concurren|please wait|(try again|retry) (in|after|later)|频率|限流"
)
_WINDOW = (
    r"context.?(len|window|size|limit|overflow|exceed|budget|capacity)|(model'?s?|\dk|token|max\w*) context"
    r"|\b(n|num) ctx|(model|seq\w*) len|kv cache|上下文"
)
_PROMPT = (
    r"prompt|\binputs?\b|messages?\b|conversation|history|\bchat\b(?!.completion)|\btext\b|输入|对话|消息"
)
_BYTES = r"\bbytes\b|\d ?[mk]i?b\b|payload|entity|(request|body) (body|size|too large)|maximum size"
_NUMBER = re.compile(r"(?<![\w.-])(\d{1,3}(?:,\d{3})+|\d{1,12})(k\b)?(?![a-z\d]|\.\d)", re.ASCII)
_NAMES_LIMIT = (
    r"max\w*(?: \w+)?|limit\w*|context|window|\bctx|\bonly|allow\w*|support\w*|capacity|range|at most|up to"
    r"|(?:less|fewer|more) than|[<>]|exceeds?|model len|上限|最大|限制|上下文"
)
_NAMES_AMOUNT = (
    r"request\w*|passed|\bsent|\bgot\b|given|result\w*|\bby\b|\bbut\b|however|\byour?\b|contains?|provided"
    r"|received|found|actual|current|n prompt|n keep|\+"
)


class Cause:
    """What an error body says, without the parts of the request that some servers echo."""

    def __init__(self, body: str) -> None:
        self.text = " ; ".join(_statements(body))[:CAUSE_CHARACTERS]
        self.words = words_of(_BOILERPLATE.sub(" ", self.text))

    def says(self, *patterns: str) -> bool:
        """Return whether all of the patterns occur. They are matched against `words`."""
        return all(re.search(pattern, self.words) for pattern in patterns)

    def names(self, field: str) -> bool:
        """Return whether a request field is named, in snake case or camel case."""
        return self.says(rf"(?<![a-z]){re.escape(words_of(field))}(?![a-z])")

    @property
    def numbers(self) -> list[int]:
        return [_value(found) for found in _NUMBER.finditer(self.words)]

    @property
    def is_rate_limit(self) -> bool:
        return self.says(_RATE)

    @property
    def is_spent_quota(self) -> bool:
        """Whether money or a long-term allowance has run out, so that waiting a minute cannot help."""
        money = (
            r"credit|balance\b|\bfunds|\bspend|cost (cap|limit)|budget(?! tokens)|billing (hard )?limit|余额"
        )
        spent = r"insufficient|exhaust|exceed|reached|too low|deplet|out of|not enough|used up|\bhit\b|不足"
        return (
            self.says(rf"({money})[^.;]{{0,40}}({spent})|({spent})[^.;]{{0,40}}({money})")
            and not self.says(rf"think|reason|{_WINDOW}|token budget|(per|/) ?(sec|min)")
        ) or self.says(
            r"insufficient quota|current quota error|usage limit (exceeded|reached)|(reached|hit) your"
            r"[\w ]{0,30} usage limit|code (1113|130[89]|131[01])\b"  # These codes are Z.ai's.
        )

    @property
    def is_bad_key(self) -> bool:
        key, bad = r"api.?key|(access|auth\w*|bearer) token", r"invalid|not valid|incorrect|expired|revoked"
        return self.says(rf"({key}) (\w+ ){{0,2}}({bad})|({bad}) (x.)?({key})")

    @property
    def is_moderation(self) -> bool:
        return self.says(r"moderation|flagged|content (filter|policy|management)|inappropriate|敏感")

    @property
    def is_too_many_bytes(self) -> bool:
        return self.says(_BYTES, EXCESS) and not self.says(r"token")

    @property
    def is_overflow(self) -> bool:
        """Whether the prompt has more tokens than the model's context window holds."""
        if self.says(OUTPUT_LIMIT) and not self.says(
            r"prompt|\binputs?\b|messages|tokens in|context len\w+ exceeded"
        ):
            return False  # The output limit is also named when it and the prompt do not fit together.
        compares_sizes = sum(number >= SMALLEST_WINDOW for number in self.numbers) > 1
        if self.says(_WINDOW) and (compares_sizes or self.says(EXCESS)):
            return not self.says(r"per (min|day)|\btp[md]\b|deadline")
        if self.is_rate_limit or self.is_too_many_bytes or not self.says(EXCESS):
            return False
        if self.says(OUTPUT_LIMIT) or self.says(r"total (\w+ ){0,2}tokens"):
            return True
        if self.says(rf"{FILE}|{TOOLS}|schema|think|reason|temperature|cache|\b(id|name|stop|role)\b"):
            return False
        size = r"token|length|\blong|\blarge|\bbig|\bsize|characters|长"
        return self.says(_PROMPT, size) or self.says(r"tokens|token (limit|count)|too many messages")

    @property
    def window(self) -> int | None:
        """The context window that an overflow error states, as opposed to the sizes of the request."""
        best, start = (0, 0), 0
        for found in _NUMBER.finditer(self.words):
            if _value(found) < SMALLEST_WINDOW:
                continue
            before, after, start = self.words[start : found.start()], self.words[found.end() :], found.end()
            labels = list(re.finditer(rf"(?P<limit>{_NAMES_LIMIT})|{_NAMES_AMOUNT}", before))
            is_limit = bool(labels and labels[-1]["limit"]) or re.match(
                r"[ -]*(tokens?)? ?(max|limit|context|window)", after
            )
            is_output = re.search(rf"({OUTPUT_LIMIT})\w*\W*(\w+\W+){{0,3}}$", before) and not re.search(
                rf"{_WINDOW}|[<>]|allowed", before[-30:]
            )
            is_term = re.match(r"\W*\+| (\w+ )?(in the|in your|of text|output)", after)
            in_characters = re.match(r" char", after) or self.says("string")
            if is_limit and not (is_output or is_term or in_characters):
                # Windows are round numbers, give or take a token, and the sizes of requests rarely are.
                is_round = any((_value(found) + 2) % unit <= 4 for unit in (1000, 1024))
                score = 1 + is_round + 2 * bool(re.search(rf"{_WINDOW}|>", before))
                best = max(best, (score, -_value(found)))
        return -best[1] or None

    @property
    def refuses_all_tools(self) -> bool:
        if self.says(r"schema|propert|tools?\W+\d"):
            return False
        return self.says(r"tool.choice|tools param") or self.says(
            TOOLS, r"support|enabled|not (allow|permit|implement)|unrecogni|unknown (field|param)|不支持"
        )

    @property
    def refuses_all_images(self) -> bool:
        if self.says(
            r"format|large|pixel|exceed|mime|type is|size|dimension|unsupported image(?! (input|url))"
        ):
            return False
        return self.says(
            r"image|vision\b|multi.?modal", r"support|enabled|not a (vision|multi)|unknown variant|不支持"
        )


def words_of(text: str) -> str:
    """Return text in lower case, with identifiers such as max_tokens and maxTokens split into words."""
    return re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|_", " ", text).lower()


def _value(number: re.Match[str]) -> int:
    return int(number[1].replace(",", "")) * (1000 if number[2] else 1)


def _statements(value: object, name: str = "message", depth: int = 0) -> Iterator[str]:
    if depth > 12 or value is None or name in _ECHOED_FIELDS:
        return
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            name = "message"
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _statements(inner, key, depth + 1)
    elif isinstance(value, list) and name == "loc":
        yield ".".join(map(str, value))
    elif isinstance(value, list):
        for inner in value:
            yield from _statements(inner, name, depth + 1)
    else:
        yield str(value) if name in _TEXT_FIELDS else f"{name} {value}"
