import base64
import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from catagent.storage.migrations import MIGRATIONS
from formats.reading import read_all
from support.host import Host
from support.provider import calls, use
from support.wires import ANSWERS, PNG, SIGNATURE, check_history

FOLDERS = sorted(file.parent for file in Path(__file__).parent.glob("*/catagent.db"))


def as_far_as(expected, found):
    """Without the fields that later versions have added."""
    if isinstance(expected, dict) and isinstance(found, dict):
        return {key: as_far_as(value, found[key]) for key, value in expected.items() if key in found}
    if isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        return list(map(as_far_as, expected, found))
    return found


def test_the_current_format_has_a_folder():
    assert str(len(MIGRATIONS)) in [folder.name for folder in FOLDERS], "See formats/__main__.py."


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_folder_opens_whole_and_its_conversation_goes_on(home, provider, folder):
    shutil.copytree(folder, home.data)
    expected = json.loads((folder / "expected.json").read_bytes())
    with closing(Host(home)) as host:
        assert as_far_as(expected, read_all(host)) == expected
        port = host.open(expected["script"]["id"])
        for wire, answer in ANSWERS.items():
            home.add_model(wire, provider.origin, "--provider", wire, "--can", "vision")
            port.call("conversation.create", id="kept", model=wire)
            provider.will(answer("Still here."))
            assert port.chat("kept", "Go on")["content"] == "Still here."
            check_history(wire, provider.requests[-1].body)
            kept = [
                "The kept system.",
                "The kept summary.",
                "The kept prompt.",
                SIGNATURE,
                base64.b64encode(PNG).decode(),
            ]
            assert [text for text in kept if text.encode() not in provider.requests[-1].raw] == []
        port.call("conversation.create", id="kept", model="openai")
        provider.will(calls(use("list_tasks"), use("read_reference", skill_name="kept", reference_name="r")))
        plan, reference = (call["result"] for call in port.chat("kept", "And?")["toolCalls"])
        assert ("The kept plan." in plan, reference) == (True, "Kept")
