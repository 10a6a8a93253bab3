"""Regular expressions that scripts and models write."""

from catagent import limits
from catagent.errors import invalid


def regex_matches(pattern: str, text: str, *, ignore_case: bool) -> bool:
    import regex  # Unlike `re`, it can be stopped.

    # Compiling cannot be stopped, and unrolls counted repeats.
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
