"""Prometheus metrics, and a log line for each request. Neither holds any audio, text or query."""

import logging
import re
import time
import uuid
from collections.abc import Callable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

log = logging.getLogger("phonecast")

_REQUEST_ID = re.compile(rb"[\w.-]{1,64}")
_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


class Metrics:
    def __init__(self, **gauges: tuple[str, Callable[[], float]]) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "phonecast_requests", "Requests and streams ended", ["route", "status"], registry=registry
        )
        self.latency = Histogram(
            "phonecast_request_seconds", "Time to answer", ["route"], registry=registry, buckets=_BUCKETS
        )
        self.audio = Counter("phonecast_audio_seconds", "Audio recognised", ["route"], registry=registry)
        for name, (meaning, read) in gauges.items():
            Gauge(f"phonecast_{name}", meaning, registry=registry).set_function(read)


class Observe:
    """Middleware. A stream's status is its close code."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        given = dict(scope["headers"]).get(b"x-request-id", b"")
        request_id = given if _REQUEST_ID.fullmatch(given) else uuid.uuid4().hex[:16].encode()
        began, status = time.perf_counter(), 500 if scope["type"] == "http" else 1006

        async def sending(message: Message) -> None:
            nonlocal status
            if message["type"] in ("http.response.start", "websocket.accept"):
                added = [(b"x-request-id", request_id), (b"x-content-type-options", b"nosniff")]
                message["headers"] = [*message.get("headers", ()), *added]
            status = message.get("status") or message.get("code") or status
            await send(message)

        try:
            await self._app(scope, receive, sending)
        finally:
            seconds = time.perf_counter() - began
            # What clients make up stays out of both, so a route with a parameter goes by its pattern.
            route = getattr(scope.get("route"), "path", scope["path"]) if "endpoint" in scope else "other"
            method = scope.get("method", "WS")
            self._metrics.requests.labels(route, status).inc()
            if scope["type"] == "http":
                self._metrics.latency.labels(route).observe(seconds)
            log.info("%s %s %s %s %.1f ms", request_id.decode(), method, route, status, 1000 * seconds)
