"""Who may talk to the app. Every request and socket passes here first.

Other users of this machine lack the token. A web page elsewhere can make the browser send the
cookie, but not our Origin, nor, by rebinding its own name to this address, our Host.
"""

from secrets import compare_digest

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_UPLOAD_BYTES = 200 << 20
TOO_LARGE = (
    f"The app takes files of up to {MAX_UPLOAD_BYTES >> 20} MB. "
    "Fit a larger one with the command `shallownet fit`."
)
_FORM_BYTES = 1 << 16  # what a form adds around a file
_NO_TOKEN = (
    "This app needs the link that `shallownet app` printed when it started. "
    "Open that link once in this browser, and then this one will work too."
)
# Vue compiles templates in the page, hence the two allowances. No other host can be reached.
_POLICY = (
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; connect-src 'self' ws://{host};"
    " frame-ancestors 'self'; form-action 'self'; base-uri 'none'; object-src 'none'"
)
_HEADERS = {
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


class TokenGuard:
    """ASGI middleware. `token`, or `ticket` a single time, earns a cookie that stands for it."""

    def __init__(self, app: ASGIApp, port: int, token: str, ticket: str | None = None) -> None:
        self.app, self._token, self._ticket = app, token, ticket
        self._cookie = f"shallownet-{port}"  # a browser keeps one jar for all ports
        suffix = "" if port == 80 else f":{port}"
        self._hosts = {f"127.0.0.1{suffix}", f"localhost{suffix}"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        request = HTTPConnection(scope)
        if refusal := self._refusal(request):
            if scope["type"] == "websocket":
                return await send({"type": "websocket.close", "code": 1008})
            return await refusal(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("cache-control", "no-store")
                headers["content-security-policy"] = _POLICY.format(host=request.headers["host"])
                if not _same(request.cookies.get(self._cookie), self._token):
                    cookie = f"{self._cookie}={self._token}; Path=/; HttpOnly; SameSite=Lax"
                    headers.append("set-cookie", cookie)
            await send(message)

        await self.app(scope, receive, send_with_headers)

    def _refusal(self, request: HTTPConnection) -> PlainTextResponse | None:
        headers = request.headers
        host = headers.get("host")
        if host not in self._hosts or headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("This app answers only its own pages on this machine.", 403)
        offered = request.query_params.get("token"), request.cookies.get(self._cookie)
        if _same(offered[0], self._ticket):
            self._ticket = None
        elif not any(_same(each, self._token) for each in offered):
            return PlainTextResponse(_NO_TOKEN, 403)
        if "transfer-encoding" in headers:
            return PlainTextResponse("An upload must state its length.", 411)
        if int(headers.get("content-length", 0)) > MAX_UPLOAD_BYTES + _FORM_BYTES:
            return PlainTextResponse(TOO_LARGE, 413)
        return None


def _same(offered: str | None, secret: str | None) -> bool:
    return bool(offered and secret and compare_digest(offered.encode(), secret.encode()))
