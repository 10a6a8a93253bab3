"""JSON Schemas are judged as a script's author, who writes JavaScript, would expect."""

import json

import pytest

from catagent.agent.schema_check import judge
from support.skills import serve

DRAFT_7 = "http://json-schema.org/draft-07/schema#"


def verdict(schema, value=None):
    return judge(json.dumps([schema, value]).encode())


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"multipleOf": 0.01}, 19.99, 19.995),
        ({"pattern": r"^\p{L}+$"}, "Zoë", "Zoë\n"),
        ({"pattern": r"^(?<year>\d{4})[$\d]\$$"}, "2026$$", "٢٠٢٦$$"),
        ({"uniqueItems": True}, [1, True, [0], [False], {"a": 1}], [{"a": 1, "b": 2}, {"b": 2, "a": 1.0}]),
        ({"uniqueItems": True}, [{"n": n} for n in range(20_000)], [[], []]),
        ({"type": "integer"}, 1.0, True),
        ({"$defs": {"n": {"$anchor": "n", "minimum": 1}}, "items": {"$ref": "#n"}}, [1], [0]),
        ({"$schema": DRAFT_7, "items": {"$ref": "#"}, "multipleOf": 0.01}, [[0.07]], [[0.075]]),
        ({"$schema": DRAFT_7, "items": [{"format": "date"}]}, ["2026-01-31"], ["soon"]),
        ({"properties": {"$ref": {"const": {"$ref": "x"}}}}, {"$ref": {"$ref": "x"}}, {"$ref": 1}),
    ],
)
def test_values_are_accepted_and_refused(schema, good, bad):
    assert verdict(schema, good) == []
    (problem,) = verdict(schema, bad)
    assert problem.startswith("at /")


def test_a_problem_is_written_in_json_and_keeps_its_reason():
    schema = {"properties": {"a": {"enum": [True, "x"]}, "b": {"type": "integer"}}}
    first, second = verdict(schema, {"a": None, "b": "x" * 1000})
    assert first == 'at /a: null is not one of [true, "x"]'
    assert second.endswith('… is not of type "integer"')


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "thing"},
        {"$schema": []},
        {"$ref": "#"},
        {"properties": {"a": {"pattern": "("}}},
        {"properties": {"a": {"$ref": "#/$defs/missing"}}},
        {"required": ["a"], "$ref": "#/required"},
    ],
)
def test_a_bad_schema_is_refused_before_there_is_a_value(schema):
    assert isinstance(verdict(schema), str)


def test_nothing_is_fetched(provider, tmp_path):
    file = tmp_path / "schema.json"
    file.write_text("{}")
    for url in (serve(provider, "/schema.json", "{}"), file.as_uri()):
        for schema in (
            {"properties": {"a": {"$ref": url}}},
            {"items": {"$dynamicRef": url}},
            {"$id": url.replace("schema.json", "ours.json"), "$ref": "schema.json"},
            {"unknown": {"$ref": url}, "$ref": "#/unknown"},
        ):
            assert "only point inside" in verdict(schema)
        assert verdict({"$schema": url}) == []
    assert provider.visits == []
