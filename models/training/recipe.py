"""Training settings. `recipes/default.toml` gives each one's value and meaning."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from models.errors import PhonecastError
from models.features import FeatureSettings
from models.folder import Shape, Strict, first_problem
from models.textfiles import read_text

_RECIPES = Path(__file__).parent / "recipes"

Share = Annotated[float, Field(ge=0, le=1)]


class Optimising(Strict):
    rate: PositiveFloat
    rate_from: PositiveFloat
    momentum: Share
    decay: NonNegativeFloat
    warm_up_steps: PositiveInt
    cool_down: Annotated[float, Field(gt=0, le=1)]
    halfway_loss: Share
    dropout: Annotated[float, Field(ge=0, lt=1)]


class Batching(Strict):
    seconds: PositiveFloat
    clips: PositiveInt
    windowed: Share
    window: tuple[PositiveInt, PositiveInt]
    carried: Share
    speechless: Share
    choose_after: Share


class Augmenting(Strict):
    stretch: tuple[PositiveFloat, PositiveFloat]
    unevenness: NonNegativeFloat
    warp: tuple[PositiveFloat, PositiveFloat]
    wobble: NonNegativeFloat
    trim: Share
    gain: Share
    gain_db: tuple[float, float]
    colour_db: NonNegativeFloat
    room: Share
    noise: Share
    snr_db: tuple[float, float]
    low_pass: Share
    band_masks: NonNegativeInt
    band_mask_filters: NonNegativeInt
    time_masks_per_second: NonNegativeFloat
    time_mask_frames: NonNegativeInt


class Recipe(Strict):
    minutes: float = Field(ge=0, allow_inf_nan=False)
    seed: NonNegativeInt
    features: FeatureSettings
    shape: Shape
    optimiser: Optimising
    batches: Batching
    augment: Augmenting


def read_recipe(name: str, minutes: float | None = None) -> Recipe:
    """A built-in recipe, or a file that changes some of the default's settings."""
    built_in = {path.stem: path for path in _RECIPES.glob("*.toml")}
    path = built_in.get(name, Path(name))
    if not path.is_file():
        raise PhonecastError(
            f"There is no recipe {name!r}: give {' or '.join(built_in)}, or the path of a recipe file."
        )
    settings: dict[str, Any] = tomllib.loads(read_text(built_in["default"]))
    try:
        for key, value in tomllib.loads(read_text(path)).items():
            tables = isinstance(value, dict) and isinstance(settings.get(key), dict)
            settings[key] = settings[key] | value if tables else value
        return Recipe.model_validate(settings if minutes is None else settings | {"minutes": minutes})
    except tomllib.TOMLDecodeError as error:
        raise PhonecastError(f"{path} is not TOML: {error}.") from None
    except ValidationError as error:
        raise PhonecastError(f"{path}: {first_problem(error)}.") from None
