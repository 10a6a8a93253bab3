"""The errors that users see when an MCP server or a search engine cannot be used."""

import asyncio
import ssl
import sys

import pytest
import trustme

from catagent.errors import HostError
from catagent.mcp.config import read_config
from catagent.mcp.connection import Connection
from catagent.storage.servers import Server
from catagent.web import engines
from support.home import closed_port_url
from support.provider import DROP, Answer, Provider, json_page


@pytest.fixture
def connection_error(tmp_path):
    async def connect(**settings):
        connection = Connection(Server("s", "s", 0, 0, path="/bin", **settings), {}, None, tmp_path)
        with pytest.raises(HostError) as caught:
            await connection.ready()
        await connection.task
        return caught.value.message

    return lambda **settings: asyncio.run(connect(**settings))


@pytest.fixture
def untrusted_url():
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(tls)
    server = Provider(tls)
    yield server.url
    server.close()


def web_page(status, **headers):
    return Answer([b"<p>Hello</p>"], status, {"content-type": "text/html", **headers})


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (web_page(401), "wants a sign-in or a key"),
        (web_page(403), "HTTP 403. Check that your key"),
        (web_page(404), "HTTP 404. Check its URL"),
        (web_page(503), "HTTP 503. Try again later"),
        (web_page(302, location="/elsewhere"), "HTTP 302. Its URL redirects"),
        (web_page(200), "not a valid MCP message. Check its URL"),
        (json_page({"hello": 1}), "not a valid MCP message. Check its URL"),
        (json_page({"jsonrpc": "2.0", "id": None, "error": {"code": 1, "message": "Shut"}}, 400), ": Shut."),
        (DROP, "closed the connection"),
    ],
)
def test_a_bad_http_response_is_explained(connection_error, provider, answer, expected):
    provider.will(answer, answer)  # The SDK tries a second protocol version.
    assert expected in connection_error(url=provider.url)


def test_a_server_that_is_not_running_is_explained(connection_error):
    assert "that it is running" in connection_error(url=closed_port_url())


def test_a_local_server_that_exits_points_to_its_log(connection_error):
    assert "Check its command and its log" in connection_error(command=(sys.executable, "-c", "exit(3)"))


def test_tls_failures_are_explained_without_openssl_text(connection_error, untrusted_url, provider):
    message = connection_error(url=untrusted_url)
    assert "certificate is not trusted" in message
    assert "_ssl.c" not in message
    assert "may expect http://" in connection_error(url=provider.url.replace("http:", "https:"))


@pytest.mark.parametrize("port", ["99999", "abc"])
def test_an_invalid_port_is_rejected_before_it_is_saved(port):
    with pytest.raises(HostError, match="port must be a number"):
        read_config({"name": "s", "url": f"http://127.0.0.1:{port}/mcp"})


def test_search_errors_do_not_quote_the_library(untrusted_url):
    for url, cause in (
        (untrusted_url, "its certificate is not trusted"),
        (closed_port_url(), "no connection"),
    ):
        with pytest.raises(HostError, match=cause) as caught:
            engines.search("duckduckgo", url, "query")
        assert "Error" not in caught.value.message
