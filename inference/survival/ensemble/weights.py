"""Where the ImageNet ResNet50 comes from. It is not shipped, and this module does not import torch."""

from pathlib import Path

from inference.errors import LitError

BACKBONE = "timm/resnet50.a1_in1k"
WEIGHTS_FILE = "model.safetensors"


def cached_weights() -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(BACKBONE, WEIGHTS_FILE)
    return Path(cached) if isinstance(cached, str) else None


def backbone_weights() -> Path:
    """From the Hugging Face cache, which is filled on first use. Once it is there, no request is made."""
    from huggingface_hub import hf_hub_download

    try:
        return cached_weights() or Path(hf_hub_download(BACKBONE, WEIGHTS_FILE))
    # The client raises its transport's errors as they are, and those share no base class.
    except Exception as error:
        raise LitError(
            f"The image model needs the ImageNet weights {BACKBONE} (100 MB), which this machine could not download "
            "from Hugging Face; an administrator can copy them in."
        ) from error
