"""The tools that a persistent conversation has."""

import threading

from support.extension import LEAVE_OPEN
from support.provider import HANG, Answer, calls, failure, text, use
from support.script import Script, error_of, joined, parsed, tool
from support.skills import serve

ALL = [
    "activate_tab",
    "agent",
    "ask_user",
    "close_tab",
    "create_task",
    "execute_script",
    "get_tab_content",
    "list_tabs",
    "list_tasks",
    "open_tab",
    "opfs_delete",
    "opfs_list",
    "opfs_read",
    "opfs_write",
    "update_task",
    "web_fetch",
    "web_search",
]


def last_result(request):
    return parsed(request.said[-1][1])


def test_the_options_choose_which_tools_are_offered(script, provider):
    for options in (
        {},
        {"ephemeral": True},
        {"builtinTools": False},
        {"builtinTools": ["web_fetch", "other"]},
    ):
        script.create(**options).chat("hi")
    assert [request.tools for request in provider.requests] == [ALL, [], [], ["web_fetch"]]
    assert len(provider.requests[0].raw) < 8000
    assert script.results(provider, use("web_fetch"), tools=[tool("web_fetch", lambda _: "mine")]) == ["mine"]
    assert "not found" in script.results(provider, use("opfs_list"), builtinTools=[])[0]["error"]


def test_a_server_that_accepts_no_tools_still_chats(home, provider, start_extension):
    home.add_model("m", provider.url)  # The host remembers the refusal, so this test has its own.
    provider.will(failure(400, '"auto" tool choice requires --enable-auto-tool-choice'))
    reply = Script(start_extension(), "main").create().chat("hi")
    assert (reply["content"], provider.requests[1].tools) == ("ok", [])
    assert "built-in tools" in reply["warning"]


def test_a_long_result_is_stored_and_can_be_read_to_its_end(script, provider):
    whole = "".join(f"Line {i}\n" for i in range(9000)) + "x" * 50_000
    pieces = []

    def read_on(request):
        result = last_result(request)
        pieces.append(result["content"])
        if rest := result.get("read_on_with_opfs_read"):
            return calls(use("opfs_read", path=rest["path"], offset=rest["offset"]))
        if result["endLine"] == result["totalLines"]:
            return text(result["path"])
        return calls(use("opfs_read", path=result["path"], offset=result["endLine"] + 1))

    provider.will(calls(use("web_fetch", url=serve(provider, "/long", whole))), *[read_on] * 4)
    conversation = script.create()
    path = conversation.chat("Go")["content"]
    assert ["".join(pieces), script.read(path).decode()] == [whole, whole]
    assert max(map(len, pieces)) <= 40_000
    conversation.clear()
    assert error_of(script.read, path)["errorCode"] == "not_found"


def test_the_model_writes_reads_lists_and_deletes_files(script, untrusted, provider):
    written, _, _, page, too_long, binary, deleted, listed, outside = script.results(
        provider,
        use("opfs_write", path="/t/a.md", content="1\n2\n3"),
        use("opfs_write", path="t/b.bin", content="data:;base64,AAE="),
        use("opfs_write", path="t/long.txt", content="\n" * 201),
        use("opfs_read", path="t/a.md", offset=2, limit=1),
        use("opfs_read", path="t/long.txt"),
        use("opfs_read", path="t/b.bin"),
        use("opfs_delete", path="t/long.txt"),
        use("opfs_list", path="t"),
        use("opfs_read", path="../x"),
    )
    assert written == {"path": "t/a.md", "size": 5}
    assert page == {
        "path": "t/a.md",
        "type": "text",
        "content": "2\n",
        "totalLines": 3,
        "startLine": 2,
        "endLine": 2,
        "mimeType": "text/markdown",
    }
    assert "offset" in too_long["error"]
    assert deleted == {"success": True}
    assert listed == [
        {"name": "a.md", "type": "file", "size": 5},
        {"name": "b.bin", "type": "file", "size": 2},
    ]
    assert "../x" in outside["error"]

    script.install_skill("blob", go=lambda call, _: call("web.fetch", url=binary["blobUrl"])["body"])
    assert script.run_skill("blob", "go") == "\0\1"
    error_of(untrusted.run_skill, "blob", "go")


def test_the_model_changes_its_own_files_freely_and_others_only_if_allowed(untrusted, extension, provider):
    def statuses(*tool_calls):
        provider.will(calls(*tool_calls))
        return [call["status"] for call in untrusted.create(id="c").chat("Go")["toolCalls"]]

    untrusted.write("d/mine.txt", "mine")
    own, delete = use("opfs_write", path="d/own.txt", content=""), use("opfs_delete", path="d")
    with extension.pressing("no") as dialogs:
        assert statuses(own, own, delete) == ["completed", "completed", "error"]
    assert ("d/mine.txt" in str(dialogs), "d/own.txt" in str(dialogs)) == (True, False)
    with extension.pressing("always"):
        assert statuses(own, use("opfs_write", path="d/mine.txt", content="new"), delete) == ["completed"] * 3


def test_the_to_do_list_stays_with_its_conversation_until_it_is_cleared(script, provider):
    first, _, changed, missing = script.results(
        provider,
        use("create_task", subject="A"),
        use("create_task", subject="B", description="D"),
        use("update_task", task_id=2, status="completed"),
        use("update_task", task_id="3"),
        id="todos",
    )
    assert first == {"id": "1", "subject": "A", "status": "pending"}
    assert changed == {"id": "2", "subject": "B", "status": "completed", "description": "D"}
    assert "not found" in missing["error"]
    assert script.results(provider, use("list_tasks"), id="todos") == [[first, changed]]
    assert script.results(provider, use("list_tasks")) == [[]]
    script.get("todos").clear()
    assert script.results(provider, use("list_tasks"), id="todos") == [[]]


def test_the_user_may_answer_or_skip_the_models_question(script, extension, provider):
    questions = (
        use("ask_user", question="Which?", options=["A", "B"], multiple=True),
        use("ask_user", question="Sure?"),
    )
    with extension.pressing("answer:B, mine: too", "no") as dialogs:
        results = script.results(provider, *questions)
    assert results == [{"answer": "B, mine: too"}, {"answer": None, "reason": "dismissed"}]
    assert dialogs[0]["field"] == {"label": "Which?", "options": ["A", "B"], "multiple": True}


def test_sub_agents_start_with_no_history_and_the_tools_of_their_type(script, provider):
    script.install_skill("s")
    provider.will(calls(use("create_task", subject="Parent's")))
    for kind in ("general", "researcher", "page_operator"):
        provider.will(
            calls(use("agent", prompt="Job", type=kind, tab_id=7)),
            calls(use("list_tasks")),
            text(f"From {kind}"),
        )
    provider.will(calls(use("agent", prompt="Job", type="boss")))
    events, reply = script.create(model="second", skills="auto", tools=[tool("own")]).stream("Private")

    results = [event["result"] for event in events if "result" in event]
    assert results[1:4] == ["From general", "From researcher", "From page_operator"]
    assert "boss" in results[4]
    assert (joined(events), reply["usage"]["inputTokens"]) == ("ok", 10 * len(provider.requests))
    general, researcher, operator = provider.requests[2:9:3]
    assert (general.said, general.body["model"]) == ([("user", "Job")], "second-name")
    assert last_result(provider.requests[3]) == []
    assert b"tab 7" in general.raw
    assert set(general.tools) ^ set(ALL) == {"agent", "ask_user", "load_skill", "execute_skill_script"}
    assert set(researcher.tools) ^ set(operator.tools) == {"web_search", "activate_tab", "execute_script"}


def test_cancelling_a_turn_ends_its_sub_agent(script, provider):
    provider.will(calls(use("agent", prompt="Job")), Answer([HANG]))
    turn = script.create().start("Go")
    assert provider.hanging.wait(20)
    assert turn.cancel()["errorCode"] == "cancelled"
    assert (provider.abandoned.wait(20), len(provider.requests)) == (True, 2)


def test_independent_calls_run_together_and_are_stored_in_order(script, extension, provider):
    release = threading.Event()
    provider.pages["/slow"] = Answer([release, b"slow"], headers={"content-type": "text/plain"})
    urls = f"{provider.origin}/slow", serve(provider, "/quick", "quick")
    provider.will(calls(*(use("web_fetch", url=url) for url in urls)))
    turn = script.create().start("Go")
    extension.wait_until(lambda: {"/slow", "/quick"} <= {visit.path for visit in provider.visits})
    release.set()
    assert [parsed(call["result"])["content"] for call in turn.finish()["toolCalls"]] == ["slow", "quick"]


def test_a_cancelled_round_keeps_the_results_that_it_had(script, provider):
    provider.pages["/never"] = Answer([HANG])
    provider.will(
        calls(
            use("web_fetch", url=f"{provider.origin}/never"), use("opfs_write", path="done.txt", content="")
        )
    )
    conversation = script.create()
    turn = conversation.start("Go")
    assert provider.hanging.wait(20)
    turn.cancel()
    assert [call["status"] for call in conversation.messages()[1]["toolCalls"]] == ["error", "completed"]


def test_a_model_that_repeats_a_failing_call_is_warned_and_then_stopped(script, provider):
    provider.otherwise = calls(use("opfs_read", path="none"))
    error = error_of(script.create().chat, "Go")
    assert (error["errorCode"], "same failing call" in error["message"]) == ("max_iterations", True)
    warned = ["Do not repeat" in last_result(request)["error"] for request in provider.requests[1:]]
    assert warned == [False, True, True]


def test_what_never_ends_costs_only_that_call(home, provider, start_extension):
    home.add_model("m", provider.url)
    extension = start_extension(CATAGENT_PAGE_TIMEOUT="0.2", CATAGENT_PROMPT_TIMEOUT="0.1")
    provider.pages["/never"] = Answer([HANG])
    extension.choices.append(LEAVE_OPEN)
    fetched, asked = Script(extension, "main", "--trust").results(
        provider, use("web_fetch", url=f"{provider.origin}/never"), use("ask_user", question="There?")
    )
    assert "timeout" in fetched["error"]
    assert asked == {"answer": None, "reason": "timeout"}
