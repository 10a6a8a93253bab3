"""Skills, written as their authors would."""

import json

from support.home import ROOT
from support.provider import Answer

LIBRARIES = ROOT / "tests" / "libraries" / "node_modules"


def entry(name, more="", prompt="Do it."):
    return f"---\nname: {name}\ndescription: About {name}\n{more}\n---\n{prompt}\n"


def skill_script(name, body, *tags):
    lines = [f"@name {name}", *tags]
    return "\n".join(["// ==SkillScript==", *(f"// {line}" for line in lines), "// ==/SkillScript==", body])


def install_code(name, more="", references=(), prompt="Do it.", **scripts):
    """JavaScript that installs a skill. Each script is its body, or its body and then its tags."""
    given = {key: [value] if isinstance(value, str) else value for key, value in scripts.items()}
    files = [{"name": f"{key}_file.js", "code": skill_script(key, *value)} for key, value in given.items()]
    texts = [{"name": key, "content": value} for key, value in dict(references).items()]
    return f"CAT.agent.skills.install(...{json.dumps([entry(name, more, prompt), files, texts])})"


def write_folder(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def serve(provider, path, content, content_type="text/plain", status=200, **headers):
    data = content if isinstance(content, bytes) else content.encode()
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    provider.pages[path] = Answer([data], status, {"content-type": content_type, **named})
    return provider.origin + path


def serve_library(provider, path):
    return serve(provider, f"/{path}", (LIBRARIES / path).read_bytes(), "text/javascript")
