"""Where a request may go, and with whose cookies."""

from catagent.errors import HostError
from catagent.net.addresses import host_of, is_private_host, origin_of
from catagent.permissions import questions
from catagent.permissions.actor import Actor
from catagent.permissions.data_flow import Outgoing
from catagent.permissions.guard import Guard
from catagent.permissions.questions import Level
from catagent.web.cookies import Cookies


class Policy:
    """The methods raise to refuse a hop."""

    async def admit(self, url: str) -> str:
        """Returns the hop's Cookie header."""
        raise NotImplementedError

    async def admit_private(self, host: str) -> None:
        """The admitted hop's name has turned out to lead to a private address."""
        raise NotImplementedError

    async def received(self, url: str, set_cookies: list[str]) -> None:
        pass

    async def redirected(self, source: str, target: str, method: str) -> None:
        """The next hop goes to `target`, with this method."""


class DownloadPolicy(Policy):
    """Any public address may be requested, but a private one only if it is the URL that the user chose."""

    def __init__(self, chosen_url: str) -> None:
        self._host = host_of(chosen_url)

    async def admit(self, url: str) -> str:
        if is_private_host(host := host_of(url)):
            await self.admit_private(host)
        return ""

    async def admit_private(self, host: str) -> None:
        if host != self._host:
            raise HostError("permission_denied", f"It leads to {host}, which is a private address.")


class _Asking(Policy):
    def __init__(self, guard: Guard, actor: Actor, cookies: Cookies | None) -> None:
        self._guard = guard
        self._actor = actor
        self._cookies = cookies

    async def admit_private(self, host: str) -> None:
        await self._guard.require(self._actor, questions.private_address(host))

    async def redirected(self, source: str, target: str, method: str) -> None:
        if self._cookies:
            await self._cookies.redirected(source, target, method)


class SitePermissionPolicy(_Asking):
    """For tools and SkillScripts."""

    def __init__(self, guard: Guard, actor: Actor, cookies: Cookies | None, outgoing: Outgoing) -> None:
        """Every hop is treated as receiving `outgoing`, since a redirect can pass it on."""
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


class ConnectPolicy(_Asking):
    """For a userscript's own requests: to its page's host, and to those under `@connect`."""

    def __init__(
        self, guard: Guard, actor: Actor, cookies: Cookies | None, hosts: list[str], page: str
    ) -> None:
        super().__init__(guard, actor, cookies)
        self._hosts = hosts
        self._own = host_of(page)

    async def admit(self, url: str) -> str:
        host = host_of(url)
        anywhere = "*" in self._hosts and not is_private_host(host)
        is_name = not host[-1:].isdigit()  # Or `@connect 1` would cover 127.0.0.1.
        listed = any(host == domain or (is_name and host.endswith(f".{domain}")) for domain in self._hosts)
        if not (anywhere or listed or host == self._own):
            await self._guard.require(self._actor, questions.connect(host))
        return await self._cookies.header(url) if self._cookies else ""

    async def admit_private(self, host: str) -> None:
        if host != self._own:
            await super().admit_private(host)

    async def received(self, url: str, set_cookies: list[str]) -> None:
        if self._cookies:
            await self._cookies.store(url, set_cookies)
