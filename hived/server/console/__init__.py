"""Serves the console: one page and its assets, which speak to the REST API like any other client.

The files hold no secret, so they need no key. The policy lets the page load from, and talk to, only its own origin, and
makes the browser refuse any string that a script tries to turn into markup. Runs on the HTTP server's loop.
"""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route
from starlette.staticfiles import StaticFiles

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    # Were the scripts not to load, the sign-in form still could not send the key anywhere.
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Permissions-Policy": "camera=(), geolocation=(), microphone=()",
    # Checked against the ETag each time, so that an upgrade never mixes old and new modules.
    "Cache-Control": "no-cache",
}


def routes() -> list[BaseRoute]:
    """The page at `/` and its assets under `/assets/`."""
    files = StaticFiles(directory=Path(__file__).with_name("assets"))

    async def serve(request: Request) -> Response:
        response = await files.get_response(request.path_params.get("path", "index.html"), request.scope)
        response.headers.update(_HEADERS)
        return response

    return [Route("/", serve), Route("/assets/{path:path}", serve)]
