"""Turns msgspec's validation errors into sentences that a script author or a user can act on."""

import re

from catagent.errors import HostError, invalid

_TYPES = {
    "str": "a string",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "an array",
    "object": "an object",
    "bytes": "base64 text",
}

# A pattern for each of msgspec's messages, and the rule that the value has broken.
_RULES = {
    r"Expected `str` of length >= 1": "cannot be empty",
    r"Expected `str` of length <= (\d+)": "must have at most {} characters",
    r"Expected `array` of length <= (\d+)": "must have at most {} items",
    r"Expected `\w+` >= (\S+?)(?:\.0)?": "must be at least {}",
    r"Expected `\w+` <= (\S+?)(?:\.0)?": "must be at most {}",
    r"Expected `str` matching regex .*": "contains characters that are not allowed",
    r"Invalid (?:enum )?value (.*)": "cannot be {}",
    r"\w+ (?:value )?out of range": "is too large",
    r"(?:Expected|Invalid) .*": "is not valid",
}


def invalid_params(method: str, error: ValueError, *, typed_by_user: bool) -> HostError:
    """For a user, the error names the form's field, so that the page can show it beside that field."""
    problem, _, location = str(error).partition(" - at ")
    path = location.rpartition("$")[2].rstrip("`")
    # Scripts pass the fields of `prompt` as separate arguments, and never see that name.
    path = re.sub(r"^\.(prompt(\.|$))?", "", path)
    if missing := re.fullmatch(r"Object missing required field `(.*)`", problem):
        path, rule = missing[1], f"is required in `{path}`" if path else "is required"
    else:
        rule = _broken_rule(problem)

    if typed_by_user:
        field = "".join(re.findall(r"^\w+", path))
        words = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", field).lower()
        return invalid(f"The {words or 'input'} {rule or 'is not valid'}.", field=field)
    subject = f"`{path}`" if path else "the argument"
    if location.startswith("`key`"):
        subject = f"a key in {subject}"
    # Without a rule, the message is one of our own or the JSON parser's.
    cause = f"{subject} {rule}" if rule else f"{problem} (in {subject})" if path else problem
    return invalid(f"Invalid argument to {method}: {cause}.")


def _broken_rule(problem: str) -> str:
    if mismatch := re.fullmatch(r"Expected `([\w |]+)`, got `\w+`", problem):
        return "must be " + " or ".join(_TYPES.get(name, name) for name in mismatch[1].split(" | "))
    for pattern, rule in _RULES.items():
        if match := re.fullmatch(pattern, problem, re.S):
            return rule.format(*(value[:100] for value in match.groups()))
    return ""
