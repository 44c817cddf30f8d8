"""Training settings. The files in `recipes/` give each one's value and meaning."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from models.errors import PhonecastError
from models.features import FeatureSettings
from models.folder import PaperShape, Shape, Strict, first_problem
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
    relaxed: Share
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
    excerpts: Share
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


class Descending(Strict):
    rate: PositiveFloat
    momentum: Annotated[float, Field(ge=0, lt=1)]
    batch: PositiveInt
    initial_weights: PositiveFloat
    input_noise: NonNegativeFloat
    held_out: PositiveInt
    patience: PositiveInt


class _Common(Strict):
    minutes: float = Field(ge=0, allow_inf_nan=False)
    seed: NonNegativeInt
    features: FeatureSettings


class DefaultRecipe(_Common):
    shape: Shape
    optimiser: Optimising
    batches: Batching
    augment: Augmenting

    @model_validator(mode="after")
    def _keeps_every_coefficient(self) -> Self:
        if self.features.energy:
            raise ValueError("this network needs every coefficient, so remove features.energy")
        return self


class PaperRecipe(_Common):
    shape: PaperShape
    descent: Descending

    @model_validator(mode="after")
    def _has_the_coefficients(self) -> Self:
        if self.shape.coefficients > self.features.filters:
            raise ValueError("shape.coefficients must be at most features.filters")
        return self


Recipe = DefaultRecipe | PaperRecipe

_BUILT_IN: dict[str, type[Recipe]] = {"default": DefaultRecipe, "paper": PaperRecipe}


def read_recipe(name: str, minutes: float | None = None) -> Recipe:
    """A built-in recipe, or a file that changes some settings of the one that it names as its `base`."""
    choices = " or ".join(_BUILT_IN)
    if name not in _BUILT_IN and not Path(name).is_file():
        raise PhonecastError(f"There is no recipe {name!r}: give {choices}, or the path of a recipe file.")
    try:
        changes: dict[str, Any] = {"base": name} if name in _BUILT_IN else tomllib.loads(read_text(Path(name)))
        if (base := str(changes.pop("base", "default"))) not in _BUILT_IN:
            raise PhonecastError(f"{name}: There is no base {base!r}: give {choices}.")
        settings = tomllib.loads(read_text(_RECIPES / f"{base}.toml"))
        for key, value in changes.items():
            tables = isinstance(value, dict) and isinstance(settings.get(key), dict)
            settings[key] = settings[key] | value if tables else value
        return _BUILT_IN[base].model_validate(settings if minutes is None else settings | {"minutes": minutes})
    except tomllib.TOMLDecodeError as error:
        raise PhonecastError(f"{name} is not TOML: {error}.") from None
    except ValidationError as error:
        raise PhonecastError(f"{name}: {first_problem(error)}.") from None
