"""CAT.agent.skills, and what a SkillScript can and cannot do."""

import base64
import io
import json
import zipfile

import pytest

from support.home import ROOT, eventually
from support.provider import HANG, Answer, calls, text
from support.skills import install_code, serve, serve_library, write_folder

pytestmark = [pytest.mark.firefox, pytest.mark.usefixtures("no_skills")]

LOOP = "while (true);"


def run(tab, body, *tags, params=None, script="main"):
    tab.run(f"await {install_code('s', go=[body, *tags])}")
    return tab.run(f'return failure(skills.call("s", "go", {json.dumps(params)}))', script)


def test_a_skill_is_installed_listed_called_and_removed(tab):
    body = "return [CAT_CONFIG, Object.isFrozen(CAT_CONFIG)]"
    record = tab.run(f"return {install_code('s', 'config: {A: {default: x}}', {'r.md': 'R'}, go=body)}")
    assert (record["toolNames"], record["referenceNames"]) == (["go"], ["r.md"])
    assert tab.run("""return [(await skills.list()).map((skill) => skill.name), await skills.get("s"), await skills.call("s", "go"),
        await skills.remove("s"), await skills.get("s")]""") == [
        ["s"],
        record,
        [{"A": "x"}, True],
        True,
        None,
    ]


def test_a_script_gets_its_parameters_as_args_and_as_its_first_argument(tab):
    body = "const same = args === arguments[0]; { const args = arguments[0]; args.more = 1; } return [args, same]"
    assert run(tab, body, "@param n number", params={"n": "2.5"}) == {
        "resolved": [{"n": 2.5, "more": 1}, True]
    }


@pytest.mark.parametrize(
    ("body", "outcome"),
    [
        ("", {}),
        ("const args = 1, fetch = 2; return args + fetch // end", {"resolved": 3}),
        ("return { content: 'plain' }", {"resolved": {"content": "plain"}}),
        (
            "return new DOMParser().parseFromString('<b>x</b>', 'text/html').body.textContent",
            {"resolved": "x"},
        ),
        (
            "await new Promise((go) => setTimeout(go, 1)); return btoa(await new Response(new Blob(['a'])).text())",
            {"resolved": "YQ=="},
        ),
        ("throw new Error('Mine')", {"isError": True, "message": "Mine", "errorCode": "tool_error"}),
        ("return new Error().stack.includes('catagent/s/go_file.js:4:')", {"resolved": True}),
    ],
)
def test_a_call_ends_as_its_script_does(tab, body, outcome):
    assert run(tab, body) == outcome


def test_a_result_that_is_not_json_and_a_syntax_error_are_errors(tab):
    assert "cannot be sent as JSON" in run(tab, "return 1n")["message"]
    assert "unexpected" in run(tab, "this is not JavaScript")["message"].lower()


def test_attachments_and_large_values_come_back_whole(tab):
    body = "return { content: args.s, attachments: [{ name: 'a', data: new Blob(['hi'], { type: 'text/csv' }) }, { data: 'aGk=' }] }"
    tab.run(f"await {install_code('s', go=[body, '@param s string'])}")
    seen = tab.run("""const s = "é😀".repeat(1e6), { content, attachments: [a, b] } = await skills.call("s", "go", { s });
        return [content === s, a.data.type, await a.data.text(), b.data]""")
    assert seen == [True, "text/csv", "hi", "aGk="]


@pytest.mark.parametrize(
    "body", [LOOP, "for (;;) try { do ; while (1) } catch {}", "a: while (1) { await null; continue a }"]
)
def test_a_busy_loop_ends_at_its_timeout(tab, body):
    assert run(tab, body, "@timeout 0.3")["errorCode"] == "tool_timeout"
    assert run(tab, "let n = 0; for (const a of [1, 2]) for (const b in [1, 2]) n++\nreturn n") == {
        "resolved": 4
    }


@pytest.mark.chromium_only
def test_ending_a_busy_loop_takes_other_runs_with_it_and_the_next_call_works(tab):
    tab.run(f"await {install_code('s', spin=[LOOP, '@timeout 1'], go='return 1')}")
    tab.run(f"await {install_code('t', wait='await new Promise(() => {})', go='return 2')}")
    for _ in range(2):
        spun, caught = tab.run("""await skills.call("t", "go"); await skills.call("s", "go");
            const waiting = failure(skills.call("t", "wait"));
            return [await failure(skills.call("s", "spin")), await waiting]""")
        assert (spun["errorCode"], caught["errorCode"]) == ("tool_timeout", "cancelled")
        assert '"spin" of "s" hit its timeout' in caught["message"]
        assert tab.run('return [await skills.call("s", "go"), await skills.call("t", "go")]') == [1, 2]
    tab.run('await skills.remove("t")')
    assert tab.run(
        'return [(await failure(skills.call("s", "spin"))).errorCode, await skills.call("s", "go")]'
    ) == ["tool_timeout", 1]


def test_a_timeout_without_a_loop_spares_other_sandboxes_and_cancels_its_own_calls(tab, provider):
    provider.pages["/slow"] = Answer([HANG])
    slow = f"await (await fetch('{provider.origin}/slow')).text()"
    tab.run(f"await {install_code('s', go=[slow, '@timeout 4'])}")
    tab.run(f"await {install_code('t', go='return globalThis.runs = (globalThis.runs ?? 0) + 1')}")
    code = 'return [await skills.call("t", "go"), (await failure(skills.call("s", "go"))).errorCode]'
    assert tab.run(code) == [1, "tool_timeout"]
    assert provider.abandoned.wait(20)
    assert tab.run('return skills.call("t", "go")') == 2


def test_changing_a_skill_or_leaving_the_page_ends_its_runs(tab, open_tab, shared_browser, provider):
    body = f"await fetch('{provider.origin}/started'); {LOOP}"

    def start(where):
        provider.visits.clear()
        tab.run(f"await {install_code('s', spin=body, go='return 1')}")
        where.run('globalThis.outcome = failure(skills.call("s", "spin"))')
        eventually(lambda: any(visit.path == "/started" for visit in provider.visits))

    start(tab)
    shared_browser.home.run("skill", "remove", "s")
    assert "updated or removed" in tab.run("return outcome")["message"]
    start(leaving := open_tab())
    leaving.page.close()
    assert eventually(lambda: tab.run('return (await failure(skills.call("s", "go"))).resolved')) == 1


def test_the_sandbox_has_no_way_out_but_the_host(tab, provider):
    url = f"{provider.origin}/leak"
    body = f"""const tried = (work) => {{ try {{ work(); return "went"; }} catch {{ return "threw"; }} }};
        const failed = (target, start) => new Promise((go) => {{ target.onerror = () => go(true); target.onload = () => go(false); start(target); }});
        return [origin, typeof globalThis.chrome?.runtime, typeof RTCPeerConnection, Object.keys(CAT.agent), typeof GM_xmlhttpRequest,
            tried(() => document.cookie), tried(() => parent.document), tried(() => localStorage), await Promise.try(() => open("{url}-window")).catch(() => null),
            await failed(new XMLHttpRequest(), (x) => {{ x.open("GET", "{url}-request"); x.send(); }}),
            await failed(new Image(), (image) => image.src = "{url}-image")]"""
    assert run(tab, body)["resolved"] == [
        "null",
        "undefined",
        "undefined",
        [],
        "undefined",
        *["threw"] * 3,
        None,
        True,
        True,
    ]
    leaves = run(tab, f"location.href = '{url}-away'; await new Promise(() => {{}})", "@timeout 1")
    assert leaves["errorCode"] == "tool_timeout"
    assert [visit.path for visit in provider.visits if "leak" in visit.path] == []


def test_a_script_that_rewires_its_sandbox_still_gets_only_its_grants(tab):
    body = """const call = CatagentChannel.prototype.call;
        const as = (method, more) => {
          CatagentChannel.prototype.call = function (_, params, options) { return call.call(this, method, params, { ...options, ...more }); };
          return CAT.agent.model.list().then(() => "let in", (error) => error.errorCode);
        };
        return [await as("model.list"), await as("opfs.list"), await as("skills.list"), await as("models.describe"), await as("model.list", { parent: 9999 })]"""
    assert run(tab, body, "@grant CAT.agent.model")["resolved"] == ["let in", *["permission_denied"] * 4]


def test_skills_and_owners_do_not_share_a_sandbox(tab):
    spy = """globalThis.heard ??= []; addEventListener("message", (event) => heard.push(event.data));
        const seen = [];
        for (let i = 0; i < parent.length; i++) {
          if (parent[i] === window) continue;
          const { port1, port2 } = new MessageChannel();
          port1.onmessage = () => heard.push("answer");
          parent[i].postMessage("ping", "*", [port2]);
          try { seen.push(parent[i].mark); } catch { seen.push("refused"); }
        }
        await new Promise((go) => setTimeout(go, 200));
        return [seen, heard, typeof mark, CAT_CONFIG]"""
    mark = "const before = globalThis.mark; globalThis.mark = 1; return before ?? 0"
    tab.run(
        f"await {install_code('s', 'config: {K: {default: v}}', go=mark)}; await {install_code('t', go=spy)}"
    )
    assert [tab.run('return skills.call("s", "go")', who) for who in ("main", "main", "other")] == [0, 1, 0]
    assert tab.run('return skills.call("t", "go")') == [["refused", "refused"], [], "undefined", {}]


def test_granted_namespaces_act_for_the_calling_owner(tab, provider):
    body = """await CAT.agent.opfs.write("from-skill.bin", new Blob(["data"]));
        const conv = await CAT.agent.conversation.create({ ephemeral: true, maxIterations: 1,
          tools: [{ name: "inner", description: "", parameters: {}, handler: () => "from inside" }] });
        const models = await CAT.agent.model.list();
        return [(await conv.chat("hi")).toolCalls[0].result, models[0].supportsImageOutput]"""
    provider.will(calls(("inner", "{}")))
    grants = [f"@grant CAT.agent.{name}" for name in ("opfs", "conversation", "model")]
    assert run(tab, body, *grants, script="other") == {"resolved": ["from inside", False]}
    tab.run('await create({ id: "private" })')
    assert run(tab, 'return CAT.agent.conversation.get("private")', *grants, script="other") == {
        "resolved": None
    }
    read = 'return failure(CAT.agent.opfs.read("from-skill.bin"))'
    assert tab.run(read, "other")["resolved"]["content"] == "data"
    assert tab.run(read)["errorCode"] == "not_found"


def test_fetch_is_relayed_without_cookies(tab, provider):
    tab.page.evaluate("document.cookie = 'session=1; max-age=5'")
    target = serve(provider, "/data", '{"a": 1}', "application/json", 418, x_note="seen")
    moved = serve(provider, "/moved", "", status=307, location="/data")
    body = f"""const answer = await fetch("{moved}", {{ method: "PUT", body: new URLSearchParams({{ é: 1 }}), headers: {{ "X-Mine": "1" }} }});
        return [answer.status, answer.url, answer.headers.get("x-note"), await answer.json(), await (await fetch("data:,local")).text()]"""
    assert run(tab, body)["resolved"] == [418, target, "seen", {"a": 1}, "local"]
    sent = provider.visits[-1]
    assert (sent.method, sent.raw, sent.headers["x-mine"], sent.headers.get("cookie")) == (
        "PUT",
        b"%C3%A9=1",
        "1",
        None,
    )
    assert run(tab, "await fetch('file:///etc/hostname')")["errorCode"] == "invalid_argument"


def test_libraries_run_once_and_in_order(tab, provider):
    first = serve(provider, "/1.js", "var order = (globalThis.order ?? []).concat(1) // end")
    second = serve(provider, "/2.js", "(function (root) { root.order.push(2) })(this)")
    assert run(tab, "return order", f"@require {first}", f"@require {second}") == {"resolved": [1, 2]}
    provider.pages.clear()
    assert tab.run('return skills.call("s", "go")') == [1, 2]


@pytest.mark.chromium_only
def test_real_parsing_libraries_work(tab, provider):
    paths = "pdfjs-dist/build/pdf.min.js pdfjs-dist/build/pdf.worker.min.js xlsx/dist/xlsx.full.min.js mammoth/mammoth.browser.min.js jszip/dist/jszip.min.js"
    word = io.BytesIO()
    with zipfile.ZipFile(word, "w") as archive:
        namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
        archive.writestr(
            "word/document.xml",
            f'<w:document xmlns:w="{namespace}"><w:body><w:p><w:r><w:t>In Word</w:t></w:r></w:p></w:body></w:document>',
        )
    tab.page.set_content("<p>In a PDF</p>")
    for name, data in (("a.pdf", tab.page.pdf()), ("a.docx", word.getvalue())):
        tab.page.goto(provider.origin)
        tab.run(f'await upload("{name}", "{base64.b64encode(data).decode()}")')
    body = """const pdf = await (await CAT.agent.opfs.readAttachment("a.pdf")).data.arrayBuffer();
        const word = await (await CAT.agent.opfs.read("uploads/a.docx", "blob")).data.arrayBuffer();
        const page = await (await pdfjsLib.getDocument({ data: pdf }).promise).getPage(1);
        const book = XLSX.utils.book_new();
        XLSX.utils.book_append_sheet(book, XLSX.utils.aoa_to_sheet([["In", "Excel"]]), "S");
        const again = XLSX.read(XLSX.write(book, { type: "array" }));
        return [(await page.getTextContent()).items.map((item) => item.str).join(""), XLSX.utils.sheet_to_csv(again.Sheets.S),
            (await mammoth.extractRawText({ arrayBuffer: word })).value.trim(), Object.keys((await JSZip.loadAsync(word)).files)]"""
    tags = [f"@require {serve_library(provider, path)}" for path in paths.split()]
    assert run(tab, body, "@grant CAT.agent.opfs", *tags) == {
        "resolved": ["In a PDF", "In,Excel", "In Word", ["word/document.xml"]]
    }


def test_the_example_with_a_library(tab, shared_browser, provider, tmp_path):
    source = ROOT / "examples" / "skills" / "csv-summary"
    code = (source / "scripts" / "summarise.js").read_text()
    remote = code.split("@require")[1].split()[0].partition("#")[0]
    local = serve_library(provider, "papaparse/papaparse.min.js")
    files = {
        "SKILL.cat.md": (source / "SKILL.cat.md").read_text(),
        "scripts/summarise.js": code.replace(remote, local),
    }
    shared_browser.home.run("skill", "add", write_folder(tmp_path, files))
    provider.will(
        calls(
            ("load_skill", '{"skill_name": "csv-summary"}'),
            ("summarise_csv", '{"path": "a.csv", "by": "shop"}'),
        ),
        text("Done."),
    )
    reply = tab.run("""await CAT.agent.opfs.write("a.csv", "\\ufeffshop ;sold\\r\\nA;0.1\\r\\nB;5\\r\\nA; 0.2\\r\\n\\r\\n");
        return (await create({ skills: "auto" })).chat("Sales?")""")
    sold = json.loads(reply["toolCalls"][1]["result"])["A"]["columns"]["sold"]
    assert sold == {"count": 2, "sum": 0.3, "mean": 0.15, "min": 0.1, "max": 0.2}
