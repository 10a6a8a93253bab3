"""A stdio MCP server with 500 tools of realistic size. Each one answers with its own name."""

import itertools
import json
import sys

COMMAND = [sys.executable, __file__]
VERBS = ["list", "get", "create", "update", "delete", "search", "archive", "export", "assign", "restore"]
AREAS = ["billing", "support", "calendar", "repository", "inventory"]
THINGS = [
    "invoice",
    "ticket",
    "event",
    "branch",
    "comment",
    "label",
    "user",
    "report",
    "webhook",
    "attachment",
]
PARAMETERS = {
    name: {"type": "string", "description": f"The {name} that the operation applies to, as shown in the app."}
    for name in ("workspace", "id", "filter", "cursor")
}
TOOLS = [
    {
        "name": f"{verb}_{area}_{thing}",
        "description": f"{verb.capitalize()} {thing}s in the {area} app. Needs access to the workspace, and returns JSON.",
        "inputSchema": {"type": "object", "properties": PARAMETERS},
        "annotations": {"readOnlyHint": True},
    }
    for verb, area, thing in itertools.product(VERBS, AREAS, THINGS)
]


def result_of(method, params):
    about = {"name": "many", "version": "1"}
    return {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about},
        "tools/list": {"tools": TOOLS},
        "tools/call": {"content": [{"type": "text", "text": params.get("name")}]},
    }.get(method)


if __name__ == "__main__":
    for call in map(json.loads, sys.stdin):
        if "id" in call:
            result = result_of(call["method"], call.get("params") or {})
            outcome = (
                {"result": result} if result else {"error": {"code": -32601, "message": "No such method"}}
            )
            print(json.dumps({"jsonrpc": "2.0", "id": call["id"], **outcome}), flush=True)
