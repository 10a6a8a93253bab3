"""All that a data folder holds, as the host gives it."""


def read_all(host):
    page = host.open("", "page")
    ((script,), (task,)) = page.call("scripts.list"), page.call("tasks.describe")
    port = host.open(script["id"])
    del script["tokens"]  # Today's.
    return {
        "script": script,
        "its code, values and files": page.call("scripts.read", id=script["id"]),
        "its libraries": page.next(page.start("scripts.watch"))[1][0]["libraries"],
        "a file": port.call("opfs.read", path="notes/é?.txt")["payload"].decode(),
        "conversations": page.call("conversations.search"),
        "messages": port.messages("kept"),
        "skill": port.call("skills.get", name="kept"),
        "its settings": page.call("skills.describe"),
        "task": task,
        "its runs": page.call("tasks.history", id=task["task"]["id"]),
        "servers": page.call("mcp.describe"),
        "answers": page.call("answers.list"),
        "search": page.call("setup.search"),
        "usage": page.call("setup.usage", days=3660),
        "models": page.call("models.describe")["models"],
    }
