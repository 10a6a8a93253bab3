"""Certificates, SOCKS proxies and custom headers."""

import select
import socket
import ssl
import threading

import trustme

from support.home import closed_port_url
from support.provider import Provider, failure


def test_a_certificate_is_trusted_only_if_the_system_trusts_its_issuer(home, script_id, start_host):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    secure = Provider(tls)
    home.add_model("m", secure.url)
    message = home.json("chat", "hi", ok=False)["message"]
    assert ("No secure connection" in message, "issuer" in message, "<" in message) == (True, True, False)
    # OpenSSL uses the file in SSL_CERT_FILE as the system's trust store.
    home.env["SSL_CERT_FILE"] = str(home.folder / "store.pem")
    authority.cert_pem.write_to_path(home.env["SSL_CERT_FILE"])
    port = start_host().open(script_id)
    assert port.chat(port.call("conversation.create")["id"], "hi")["content"] == "ok"
    secure.close()


def serve_socks(server, target, asked):
    """Connects one client to `target`, whatever it asks for."""
    client, _ = server.accept()
    with client, socket.create_connection(target) as upstream:
        client.recv(99)
        client.sendall(b"\5\0")
        asked.append(client.recv(99))
        client.sendall(b"\5\0\0\1" + bytes(6))
        while data := (source := select.select([client, upstream], [], [])[0][0]).recv(2**16):
            (upstream if source is client else client).sendall(data)


def test_a_socks_proxy_is_used_and_resolves_the_name(ask, provider, monkeypatch):
    asked = []
    with socket.create_server(("127.0.0.1", 0)) as server:
        target = ("127.0.0.1", int(provider.origin.rpartition(":")[2]))
        threading.Thread(target=serve_socks, args=(server, target, asked), daemon=True).start()
        monkeypatch.setenv("http_proxy", f"socks5h://127.0.0.1:{server.getsockname()[1]}")
        assert ask(url="http://model.invalid/v1")[0].text == "ok"
    assert b"model.invalid" in asked[0]


def test_a_broken_proxy_is_named_without_its_password(ask, monkeypatch):
    monkeypatch.setattr("catagent.providers.retry.RETRIES", 0)
    address = closed_port_url().split("/")[2]
    for proxy in (f"http://me:hunter2@{address}", f"socks5://me:hunter2@{address}", "ftp://me:hunter2@x"):
        monkeypatch.setenv("http_proxy", proxy)
        message = ask(url="http://model.invalid/v1")[1].message
        assert ("proxy" in message, "hunter2" in message) == (True, False)


def test_custom_headers_are_secrets_too(home, keyring, provider):
    home.add_model(
        "m",
        provider.url,
        "--provider",
        "azure-chat",
        "--key-stdin",
        "--header",
        "X-Gate: Token planted-77",
        stdin="key",
    )
    provider.will(failure(403, "planted-77 is revoked"))
    assert "[key] is revoked" in home.json("chat", "hi", ok=False)["message"]
    sent = provider.requests[0].headers
    assert (sent["x-gate"], sent["api-key"], "authorization" in sent) == ("Token planted-77", "key", False)
    assert home.files_holding("planted-77") == []
    home.add_model("m", closed_port_url(), "--key-stdin", "--yes", stdin="other")
    assert keyring.secrets() == ["other"]
