"""The server's settings. Each is also the environment variable `PHONECAST_<NAME>`; docs/deployment.md lists them."""

from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from app.machine import usable_cores
from models.choices import Device
from models.errors import PhonecastError


def _split(value: object) -> object:
    if not isinstance(value, str):
        return value
    items = value.replace(",", " ").split()
    if not items:
        raise ValueError("it is set but lists nothing")
    return items


CommaList = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PHONECAST_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    model: Path = Path("bundled")
    device: Device = "auto"
    threads: PositiveInt = Field(default_factory=usable_cores)
    api_keys: CommaList = Field((), repr=False)
    allowed_origins: CommaList = ()
    max_upload_mb: PositiveFloat = 500
    max_seconds: PositiveFloat = 4 * 3600
    max_uploads: PositiveInt = 200
    max_queue_mb: PositiveFloat = 2000
    max_streams: PositiveInt = Field(default_factory=lambda chosen: 80 * chosen["threads"])
    upload_timeout: PositiveFloat = 30
    idle_timeout: PositiveFloat = 30
    grace_seconds: PositiveFloat = 25


def read_settings(**given: object) -> Settings:
    """What is given and is not None overrides the environment."""
    try:
        return Settings(**{name: value for name, value in given.items() if value is not None})  # type: ignore[arg-type]
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        raise PhonecastError(f"The setting {name} (PHONECAST_{name.upper()}) is wrong: {problem['msg']}.") from None
