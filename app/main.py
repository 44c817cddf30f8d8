"""The ASGI application: wiring only."""

from importlib.metadata import version

from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware

from app.errors import answer_errors
from app.metrics import Observe
from app.routes import page, status, stream, uploads
from app.service import Service
from app.settings import Settings


def create_app(settings: Settings) -> FastAPI:
    """Loads and warms the model, so the application is ready as soon as it is served."""
    app = FastAPI(
        title="phonecast", summary="Speech in, timed phonemes out.", version=version("phonecast"), redoc_url=None
    )
    app.state.service = service = Service(settings)
    for router in (uploads.router, stream.router, status.router, page.router):
        app.include_router(router)
    answer_errors(app)
    if settings.allowed_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.allowed_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
            expose_headers=["Retry-After", "X-Request-ID"],
        )
    app.add_middleware(Observe, metrics=service.metrics)
    return app
