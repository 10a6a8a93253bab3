"""Policies that decide which URLs a request may reach, and which cookies it carries."""

from catagent.errors import HostError
from catagent.net.addresses import host_of, is_private_host, origin_of
from catagent.permissions import questions
from catagent.permissions.actor import Actor
from catagent.permissions.data_flow import Outgoing
from catagent.permissions.guard import Guard
from catagent.permissions.questions import Level
from catagent.web.cookies import Cookies


class Policy:
    """The client calls these methods for a request and for each of its redirects. They raise to refuse."""

    async def admit(self, url: str) -> str:
        """Check that `url` may be requested, and return the Cookie header to send."""
        raise NotImplementedError

    async def admit_private(self, host: str) -> None:
        """Check a host that passed `admit`, but whose name then resolved to a private address."""
        raise NotImplementedError

    async def received(self, url: str, set_cookies: list[str]) -> None:
        """Handle the Set-Cookie headers of the response from `url`."""

    async def redirected(self, source: str, target: str, method: str) -> None:
        """Note that the request is being redirected to `target`, with this method."""


class DownloadPolicy(Policy):
    """Allows any public address. A private address is allowed only for the host that the user chose."""

    def __init__(self, chosen_url: str) -> None:
        self._host = host_of(chosen_url)

    async def admit(self, url: str) -> str:
        if is_private_host(host := host_of(url)):
            await self.admit_private(host)
        return ""

    async def admit_private(self, host: str) -> None:
        if host != self._host:
            raise HostError(
                "permission_denied",
                f"The URL leads to {host}, which is a private address. "
                "To download from there, enter its URL yourself.",
            )


class _PromptingPolicy(Policy):
    def __init__(self, guard: Guard, actor: Actor, cookies: Cookies | None) -> None:
        self._guard = guard
        self._actor = actor
        self._cookies = cookies

    async def admit_private(self, host: str) -> None:
        await self._guard.require(self._actor, questions.private_address(host))

    async def redirected(self, source: str, target: str, method: str) -> None:
        if self._cookies:
            await self._cookies.redirected(source, target, method)


class SitePermissionPolicy(_PromptingPolicy):
    """For tools and SkillScripts, which need the user's permission for each site."""

    def __init__(self, guard: Guard, actor: Actor, cookies: Cookies | None, outgoing: Outgoing) -> None:
        """Every redirect target is assumed to receive `outgoing`, since a redirect can pass data on."""
        super().__init__(guard, actor, cookies)
        self._outgoing = outgoing
        self._signed_in = False

    async def admit(self, url: str) -> str:
        cookies = await self._cookies.header(url) if self._cookies else ""
        self._signed_in = bool(cookies)
        level = Level.ACT if cookies else Level.FETCH
        await self._guard.require_site(self._actor, origin_of(url), level, self._outgoing)
        if cookies and self._actor.flow:
            self._actor.flow.add_sources([origin_of(url)])
        return cookies

    async def received(self, url: str, set_cookies: list[str]) -> None:
        if self._cookies and self._signed_in:
            await self._cookies.store(url, set_cookies)


class ConnectPolicy(_PromptingPolicy):
    """For a userscript's requests. Its page's host and its `@connect` hosts are allowed without asking."""

    def __init__(
        self, guard: Guard, actor: Actor, cookies: Cookies | None, hosts: list[str], page: str
    ) -> None:
        super().__init__(guard, actor, cookies)
        self._hosts = hosts
        self._page_host = host_of(page)

    async def admit(self, url: str) -> str:
        host = host_of(url)
        allowed_by_wildcard = "*" in self._hosts and not is_private_host(host)
        is_name = not host[-1:].isdigit()  # Otherwise `@connect 1` would match 127.0.0.1.
        listed = any(host == domain or (is_name and host.endswith(f".{domain}")) for domain in self._hosts)
        if not (allowed_by_wildcard or listed or host == self._page_host):
            await self._guard.require(self._actor, questions.connect(host))
        return await self._cookies.header(url) if self._cookies else ""

    async def admit_private(self, host: str) -> None:
        if host != self._page_host:
            await super().admit_private(host)

    async def received(self, url: str, set_cookies: list[str]) -> None:
        if self._cookies:
            await self._cookies.store(url, set_cookies)
