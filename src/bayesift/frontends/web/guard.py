"""Refuses unknown hosts and forged requests, and sets the browser's security headers."""

from __future__ import annotations

from collections.abc import Iterable
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "cache-control": "no-store",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",  # with no-referrer, a form would send `Origin: null`
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
}


class Guard:
    def __init__(self, app: ASGIApp, hosts: Iterable[str]) -> None:
        self._app = app
        self._hosts = {"localhost", *map(_host_name, hosts)} - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        async def send_confined(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await (self._refusal(scope) or self._app)(scope, receive, send_confined)

    def _refusal(self, scope: Scope) -> ASGIApp | None:
        headers = Headers(scope=scope)
        if not self._is_own(_host_name(headers.get("host", "")), scope):
            return PlainTextResponse(
                "This Host is not known. If it names this server, add it to `hosts` in the "
                "[review] table of the settings.\n",
                400,
            )
        if _is_forged(scope["method"], headers):
            return PlainTextResponse("This request did not come from the review page.\n", 403)
        return None

    def _is_own(self, name: str, scope: Scope) -> bool:
        """An attacker's domain can point at this machine, so names must be listed. IPs need not."""
        try:
            address = ip_address(name)
        except ValueError:
            return name in self._hosts
        reached_at = (scope.get("server") or ("",))[0].removeprefix("::ffff:")
        return address.is_loopback or name in (reached_at, *self._hosts)


def _host_name(host: str) -> str:
    try:
        parts = urlsplit(f"//{host}")
    except ValueError:
        return ""
    return (parts.hostname or "") if parts.netloc == host and "@" not in host else ""


def _is_forged(method: str, headers: Headers) -> bool:
    site = headers.get("sec-fetch-site")
    if method in ("GET", "HEAD"):
        is_foreign = site in ("cross-site", "same-site")
        return is_foreign and headers.get("sec-fetch-dest") != "document"
    if site:
        return site != "same-origin"
    # Over plain HTTP, browsers send Sec-Fetch-Site to loopback only.
    return headers.get("origin", "").partition("://")[2] != headers["host"]
