"""Keeping the page to this computer, and each browser to itself."""

import secrets

from flask import Flask, Response, abort, g, request

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self' 'unsafe-inline'; script-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_TYPES = {"js": "text/javascript; charset=utf-8", "css": "text/css; charset=utf-8"}


def guard(app: Flask, port: int) -> None:
    hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}
    # Browsers share cookies between ports, so two servers need two names.
    cookie = f"poolwise-{port}"

    @app.before_request
    def refuse_strangers() -> None:
        host = request.headers.get("Host", "").lower()
        elsewhere = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and request.full_path != "/?"
        if host not in hosts or request.headers.get("Origin", f"http://{host}") != f"http://{host}" or elsewhere:
            abort(Response("This page answers only its own address on this computer.\n", 403, mimetype="text/plain"))
        g.browser = request.cookies.get(cookie) or secrets.token_urlsafe(24)

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        if request.endpoint == "static" and response.status_code == 200:
            # Windows' registry may call a script plain text, which a browser then refuses.
            response.content_type = _TYPES[request.path.rpartition(".")[2]]
        if "browser" in g and cookie not in request.cookies:
            response.set_cookie(cookie, g.browser, httponly=True, samesite="Strict")
        return response
