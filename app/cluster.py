"""The same application on Ray Serve, for more than one machine: `serve run app.cluster:build`."""

import os

from fastapi import FastAPI
from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt
from ray import serve

from app.main import create_app
from app.settings import read_settings


class Scale(BaseModel, extra="forbid"):
    min_replicas: NonNegativeInt = 1
    max_replicas: PositiveInt = 8
    cores: PositiveInt = 1  # for each replica
    gpu_share: float = Field(default=0, ge=0, le=1)  # of one GPU, for each replica
    target_requests: PositiveInt = 10  # uploads and open streams for each replica, which autoscaling aims at


def _replica_app() -> FastAPI:
    return create_app(read_settings())


def build(scale: Scale) -> serve.Application:
    """Replicas get the builder's PHONECAST_* variables, or a key set there would guard nothing."""
    variables = {name: value for name, value in os.environ.items() if name.upper().startswith("PHONECAST_")}
    variables |= {
        "PHONECAST_THREADS": str(scale.cores),
        "PHONECAST_DEVICE": "cuda" if scale.gpu_share else "cpu",
        "OPENBLAS_NUM_THREADS": "1",
    }
    settings = read_settings(threads=scale.cores)
    replica = serve.deployment(
        serve.ingress(_replica_app)(type("Phonecast", (), {})),
        ray_actor_options={
            "num_cpus": scale.cores,
            "num_gpus": scale.gpu_share,
            "runtime_env": {"env_vars": variables},
        },
        autoscaling_config={
            "min_replicas": scale.min_replicas,
            "max_replicas": scale.max_replicas,
            "target_ongoing_requests": scale.target_requests,
            "upscale_delay_s": 5,
        },
        # Above our own limits, so that a full replica answers `busy` at once and Ray holds no queue of its own.
        max_ongoing_requests=2 * (settings.max_uploads + settings.max_streams),
        graceful_shutdown_timeout_s=settings.grace_seconds,
    )
    return replica.bind()
