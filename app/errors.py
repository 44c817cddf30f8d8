"""The server's own failures, and how every failure is answered over HTTP."""

from fastapi import FastAPI
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from models.errors import PhonecastError


class Unauthorized(PhonecastError):
    code = "unauthorized"


class ForbiddenOrigin(PhonecastError):
    code = "forbidden_origin"


class Timeout(PhonecastError):
    code = "timeout"


class Busy(PhonecastError):
    code = "busy"


STATUSES = {
    "no_audio": 400,
    "unauthorized": 401,
    "forbidden_origin": 403,
    "timeout": 408,
    "too_large": 413,
    "unsupported_audio": 415,
    "invalid_option": 422,
    "invalid_text": 422,
    "busy": 503,
}
_HEADERS = {
    "unauthorized": {"WWW-Authenticate": "Bearer"},
    "busy": {"Retry-After": "1"},
    "timeout": {"Connection": "close"},
}
_CLIENT_CLOSED = 499  # nginx's: nobody receives it, but the log and the metrics show it


def answer_errors(app: FastAPI) -> None:
    @app.exception_handler(PhonecastError)
    async def refused(_: Request, error: PhonecastError) -> Response:
        return JSONResponse(
            {"code": error.code, "detail": str(error)}, STATUSES.get(error.code, 500), _HEADERS.get(error.code)
        )

    @app.exception_handler(HTTPException)
    async def misrouted(_: Request, error: HTTPException) -> Response:
        body = {
            "code": error.detail.lower().replace(" ", "_"),
            "detail": f"{error.detail.capitalize()}: /docs lists the API.",
        }
        return JSONResponse(body, error.status_code, error.headers)

    @app.exception_handler(ClientDisconnect)
    async def abandoned(_: Request, error: ClientDisconnect) -> Response:
        return Response(status_code=_CLIENT_CLOSED)

    @app.exception_handler(Exception)
    async def failed(_: Request, error: Exception) -> Response:
        return JSONResponse({"code": "internal_error", "detail": "The server failed: its log has the cause."}, 500)
