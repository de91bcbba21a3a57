"""Keeping other sites out: any page in the user's browser can send requests to loopback."""

from flask import Flask, Response, abort, request

MAX_REQUEST_BYTES = 8 * 2**20

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def guard(app: Flask) -> None:
    # A site that points its own name at 127.0.0.1 still sends that name as the Host.
    app.config.update(
        TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES
    )
    app.before_request(_check_origin)
    app.after_request(_add_headers)


def _check_origin() -> None:
    """Browsers name the origin of every write. Of a read, they may only say if it is foreign."""
    own = f"http://{request.host}"
    is_read = request.method in ("GET", "HEAD")
    origin = request.headers.get("Origin", own if is_read else None)
    is_foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    # A link from elsewhere, such as a notebook, may open the page itself.
    if origin != own or (is_foreign and request.path != "/"):
        abort(403, "only the editor's own page may use this server")


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response
