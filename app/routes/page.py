"""The web page at `/`, and its files. They need no key: the page asks for one when `/v1` does."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from starlette.staticfiles import StaticFiles

from app.formats import SUFFIXES
from app.service import Service
from models.phonemes import IPA

router = APIRouter(include_in_schema=False)

_FILES = StaticFiles(directory=Path(__file__).parent.parent / "static")
_HEADERS = {
    "Cache-Control": "no-cache",  # or, after an upgrade, a browser would mix old modules with new
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
}
# Python guesses types from the system's table, and on Windows that may name ones that browsers refuse.
_TYPES = {".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}


@router.api_route("/", methods=["GET", "HEAD"])
async def page(request: Request) -> Response:
    return await static(request, "index.html")


@router.api_route("/static/{name:path}", methods=["GET", "HEAD"])
async def static(request: Request, name: str) -> Response:
    response = await _FILES.get_response(name, request.scope)
    response.headers.update(_HEADERS)
    if kind := _TYPES.get(Path(name).suffix):
        response.headers["Content-Type"] = kind
    return response


@router.get("/page.json")
async def facts(request: Request) -> dict[str, object]:
    """The server's tables and limit, so that the page holds no copy of them."""
    service = Service.of(request)
    arpabet = service.recognizer.model.is_arpabet
    return {
        "ipa": IPA if arpabet else None,
        "suffixes": {format: suffix for format, suffix in SUFFIXES.items() if arpabet or format != "visemes"},
        "max_upload_mb": service.settings.max_upload_mb,
    }
