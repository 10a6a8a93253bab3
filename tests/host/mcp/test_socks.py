"""A remote MCP server behind a SOCKS proxy."""

import socket
import threading


def test_a_remote_server_is_asked_for_through_the_socks_proxy(home):
    asked = []

    def refuse(proxy):
        with proxy.accept()[0] as client:
            client.recv(100)
            client.sendall(b"\5\0")
            asked.append(client.recv(100))
        proxy.close()

    with socket.create_server(("127.0.0.1", 0)) as proxy:
        threading.Thread(target=refuse, args=(proxy,), daemon=True).start()
        home.env = {name: value for name, value in home.env.items() if not name.lower().endswith("_proxy")}
        home.env["all_proxy"] = f"socks5h://127.0.0.1:{proxy.getsockname()[1]}"
        home.run("mcp", "add", "remote", "--url", "http://mcp.test/mcp")
        assert "socksio" not in home.run("mcp", "test", "remote", ok=False).stderr
    assert b"mcp.test" in asked[0]
