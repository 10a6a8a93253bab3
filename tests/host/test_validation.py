"""Invalid parameters are explained in plain words."""

import msgspec
import pytest

from catagent.api.methods import METHODS
from catagent.api.options.methods import METHODS as OPTIONS_METHODS
from catagent.api.validation import invalid_params


def error_for(method, params, *, typed_by_user):
    with pytest.raises(msgspec.ValidationError) as caught:
        (METHODS | OPTIONS_METHODS)[method].params.decode(msgspec.json.encode(params))
    return invalid_params(method, caught.value, typed_by_user=typed_by_user)


@pytest.mark.parametrize(
    ("method", "params", "cause"),
    [
        ("conversation.create", {"maxIterations": -1}, "`maxIterations` must be at least 0"),
        ("conversation.create", {"system": 1}, "`system` must be a string or null"),
        ("conversation.create", {"tools": [{}]}, "`name` is required in `tools[0]`"),
        ("conversation.create", {"tools": [{"name": ""}]}, "A tool needs a name (in `tools[0]`)"),
        (
            "conversation.chat",
            {"id": "", "prompt": {"content": "", "temperature": 3}},
            "`temperature` must be at most 2",
        ),
        ("conversation.chat", {"id": "", "prompt": {}}, "`content` is required"),
        ("dom.scroll", {"direction": "left"}, "`direction` cannot be 'left'"),
        (
            "web.request",
            {"url": "", "headers": {"a b": ""}},
            "a key in `headers` contains characters that are not allowed",
        ),
        ("task.get", [], "the argument must be an object"),
    ],
)
def test_a_script_is_told_which_argument_is_wrong(method, params, cause):
    assert error_for(method, params, typed_by_user=False).message == f"Invalid argument to {method}: {cause}."


@pytest.mark.parametrize(
    ("method", "params", "field", "message"),
    [
        (
            "conversations.rename",
            {"id": "", "title": "x" * 513},
            "title",
            "The title must have at most 512 characters.",
        ),
        ("setup.usage", {"days": 0}, "days", "The days must be at least 1."),
        ("setup.chooseSearch", {"url": 1}, "url", "The url must be a string or null."),
        ("scripts.add", {}, "url", "The url is required."),
    ],
)
def test_a_user_is_told_which_field_is_wrong(method, params, field, message):
    error = error_for(method, params, typed_by_user=True)
    assert (error.message, error.details) == (message, {"field": field})
