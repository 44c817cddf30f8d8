"""Who may use `/v1`: API keys, and the web pages that a browser may call us from."""

import hmac

from starlette.requests import HTTPConnection

from app.errors import ForbiddenOrigin, Unauthorized
from app.settings import Settings


def check_access(connection: HTTPConnection, settings: Settings) -> None:
    # Browsers send form posts and open WebSockets across origins without asking, so CORS alone would not keep them out.
    origin = connection.headers.get("origin")
    own = origin is None or origin.partition("://")[2] == connection.headers.get("host")
    if not (own or origin in settings.allowed_origins or "*" in settings.allowed_origins):
        raise ForbiddenOrigin("Pages at this origin may not use the server: add it to PHONECAST_ALLOWED_ORIGINS.")
    if settings.api_keys:
        offered = _offered_key(connection).encode("latin-1")
        if not sum(hmac.compare_digest(offered, key.encode()) for key in settings.api_keys):
            raise Unauthorized("The API key is missing or wrong: send `Authorization: Bearer KEY`.")


def _offered_key(connection: HTTPConnection) -> str:
    protocols = connection.scope.get("subprotocols", [])
    if len(protocols) == 2 and protocols[0] == "bearer":
        return str(protocols[1])
    scheme, _, key = connection.headers.get("authorization", "").partition(" ")
    return key.strip() if scheme.lower() == "bearer" else ""
