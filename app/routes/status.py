"""What is being served, and whether it is well."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from app.access import check_access
from app.openapi import errors
from app.replies import ModelReply, StatusReply
from app.service import Service

router = APIRouter()


@router.get("/v1/model", responses=errors("unauthorized", "forbidden_origin"))
async def model(request: Request) -> ModelReply:
    """The model, its labels without the blank, and the device really in use."""
    service = Service.of(request)
    check_access(request, service.settings)
    model, device = service.recognizer.model, service.recognizer.network.device
    return {"name": model.name, "labels": list(model.labels), "device": device, "step_seconds": model.step_seconds}


@router.get("/healthz")
async def healthz() -> StatusReply:
    """The process lives."""
    return {"status": "ok"}


@router.get("/readyz", responses=errors("busy"))
async def readyz(request: Request) -> StatusReply:
    """The model is warm, and work is accepted."""
    Service.of(request).refuse_if()
    return {"status": "ready"}


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(request: Request) -> Response:
    """For Prometheus."""
    return Response(generate_latest(Service.of(request).metrics.registry), media_type=CONTENT_TYPE_LATEST)
