import asyncio

import pytest

from catagent import limits
from catagent.errors import HostError
from catagent.userscripts.install import Installer
from support.home import userscript

CLEAN = userscript(
    "Café", "run();", match="https://*.example.com/Path*", more=["@run-at document-end", "@noframes"]
)


def parsed_header(tmp_path, data):
    file = tmp_path / "a.user.js"
    file.write_bytes(data)
    header = asyncio.run(Installer(None, None).load(str(file))).header
    return (
        header.first("name"),
        header.url_rules.for_browser()["matches"],
        header.grants,
        header.run_at,
        "noframes" in header.values,
    )


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \t\n"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", "\xa0"),
        CLEAN.replace("// ", "  //"),
        "/* A licence */\n\n" + CLEAN,
        CLEAN.replace("UserScript", "userscript")
        .replace("@match", "@Match")
        .replace("CAT.", "cat.")
        .replace("https://*.example", "HTTPS://*.Example"),
        CLEAN + "\n// @grant CAT.agent.dom",
    ],
    ids=range(11),
)
def test_a_script_means_the_same_however_it_was_saved(tmp_path, saved):
    expected = ("Café", ["https://*.example.com/Path*"], ("CAT.agent.conversation",), "document-end", True)
    assert parsed_header(tmp_path, saved.encode()) == expected


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "has no header"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("// ==/UserScript==", "").encode(), "not closed"),
        (userscript("").encode(), "no @name"),
        (userscript("a", match="example.com").encode(), "Line 3: @match example.com: not a match pattern"),
        (userscript("a", match="https://example.com").encode(), "path included"),
        (userscript("a", more=["@resource alone"]).encode(), "a name and a URL"),
        (userscript("a", more=["@run-at whenever"]).encode(), "not supported"),
        (userscript("a", more=["@crontab * * * * *"]).encode(), "without a page"),
        (CLEAN.encode() + b" " * limits.SCRIPT_BYTES, "over the limit"),
    ],
    ids=range(10),
)
def test_an_invalid_or_unsupported_script_is_refused_with_the_cause(tmp_path, data, cause):
    with pytest.raises(HostError, match=cause):
        parsed_header(tmp_path, data)
