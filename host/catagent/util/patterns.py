"""Runs regular expressions from scripts and models, with a time limit."""

from catagent import limits
from catagent.errors import invalid


def regex_matches(pattern: str, text: str, *, ignore_case: bool) -> bool:
    import regex  # Unlike `re`, this library supports a timeout.

    # The timeout does not cover compiling, which expands counted repeats such as {1000}. Limit those first.
    repeats = 1
    for count in regex.findall(r"\{(\d{1,9})", pattern):
        repeats *= int(count) or 1
    try:
        if repeats > limits.PATTERN_REPEATS:
            raise TimeoutError
        return bool(
            regex.search(pattern, text, regex.I if ignore_case else 0, timeout=limits.PATTERN_SECONDS)
        )
    except (regex.error, RecursionError, TimeoutError) as error:
        cause = error if isinstance(error, regex.error) else "it takes too long"
        raise invalid(f'"{pattern[:200]}" is not a usable regular expression: {cause}.') from error
