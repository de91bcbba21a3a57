"""Keeping others out: the machine's other users, and the other sites in this user's browser."""

import secrets
from dataclasses import dataclass, field

from flask import Flask, Response, abort, g, request

MAX_REQUEST_BYTES = 8 * 2**20

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_NO_TOKEN = "Open the address that segcli edit printed when it last started, with its token."


@dataclass
class Tokens:
    """A token lets a browser in. A cookie then takes its place until the server stops."""

    printed: str = field(default_factory=secrets.token_urlsafe)
    _single_use: set[str] = field(default_factory=set)

    def single_use(self) -> str:
        """Make a token for a browser's command line, which all the machine's users can read."""
        self._single_use.add(token := secrets.token_urlsafe())
        return token

    def admit(self, given: str) -> bool:
        for token in (self.printed, *self._single_use):
            if secrets.compare_digest(given.encode(), token.encode()):
                self._single_use.discard(token)
                return True
        return False


def guard(app: Flask, tokens: Tokens) -> None:
    # A site that points its own name at 127.0.0.1 still sends that name as the Host.
    app.config.update(
        TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES
    )

    @app.before_request
    def check() -> None:
        _check_origin()
        g.has_token = tokens.admit(request.args.get("token", ""))
        if not (g.has_token or tokens.admit(request.cookies.get(_cookie_name(), ""))):
            abort(403, _NO_TOKEN)

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        if g.get("has_token"):
            response.set_cookie(_cookie_name(), tokens.printed, httponly=True, samesite="Strict")
        return response


def _cookie_name() -> str:
    """A browser shares cookies among all ports, and each may have an editor of its own."""
    return f"segcli-{request.host.partition(':')[2]}"


def _check_origin() -> None:
    """Browsers name the origin of every write. Of a read, they may only say if it is foreign."""
    own = f"http://{request.host}"
    is_read = request.method in ("GET", "HEAD")
    origin = request.headers.get("Origin", own if is_read else None)
    is_foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    # A link from elsewhere, such as a notebook, may open the page itself.
    if origin != own or (is_foreign and request.path != "/"):
        abort(403, "only the editor's own page may use this server")
