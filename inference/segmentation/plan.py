"""What a model reads and gives. The plan travels with the weights, in the model's folder."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from inference.errors import LitError

MODELS = Path(__file__).resolve().parents[1] / "models"
TUMOR_MODEL = MODELS / "tumor"
BRAIN_MODEL = MODELS / "brain"
PLAN_FILE = "plan.json"
WEIGHTS_FILE = "weights.safetensors"

# Nested structures, each with a sigmoid output of its own, from which the four labels follow.
REGIONS = ("gtv1", "gtv2", "enhancing", "cavity")
WITH_SKULL = "_with_skull"
ARCHITECTURES = ("unet-3d", "swin-unetr", "segresnet-vae", "unet-2d", "resunet-2d", "swin-unet-2d")


@dataclass(frozen=True, kw_only=True)
class Plan:
    name: str
    architecture: str = "unet-3d"
    filters: tuple[int, ...] = (16, 48, 96, 160, 192)
    # Sequence names. A channel is skull-stripped unless its name ends in WITH_SKULL.
    channels: tuple[str, ...] = ("t1c", "flair", "t1", "t2")
    outputs: tuple[str, ...] = REGIONS
    normalization: Literal["median", "z-score"] = "median"
    spacing_mm: float = 1.0
    # Where given, the whole field of view is resampled to this shape, in place of `spacing_mm`.
    grid_shape: tuple[int, ...] | None = None
    patch_shape: tuple[int, ...] = (112, 112, 112)

    def save(self, folder: Path) -> None:
        (folder / PLAN_FILE).write_text(json.dumps(asdict(self), indent=1) + "\n")


def load_plan(folder: Path) -> Plan:
    if not (folder / PLAN_FILE).is_file() or not (folder / WEIGHTS_FILE).is_file():
        raise LitError(f"{folder} is not a model folder: it must hold {PLAN_FILE} and {WEIGHTS_FILE}.")
    try:
        fields = json.loads((folder / PLAN_FILE).read_text())
        return Plan(**{name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()})  # type: ignore[arg-type]
    except (ValueError, TypeError, AttributeError) as error:
        raise LitError(f"{folder / PLAN_FILE} is not a model plan that this release can read.") from error


def weights_sha256(folder: Path) -> str:
    return hashlib.sha256((folder / WEIGHTS_FILE).read_bytes()).hexdigest()
