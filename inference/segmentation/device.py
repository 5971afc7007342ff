"""Where a network runs, and in which precision."""

import os

import torch

from inference.errors import LitError


def pick_device() -> torch.device:
    """CUDA where there is one. LIT_DEVICE overrules."""
    name = os.environ.get("LIT_DEVICE") or ("cuda" if torch.cuda.is_available() else "cpu")
    if name != "cpu" and not (name.startswith("cuda") and torch.cuda.is_available()):
        raise LitError(f"LIT_DEVICE is '{name}', and this machine has no such device.")
    return torch.device(name)


def pick_precision(device: torch.device) -> torch.dtype:
    """bf16 where the hardware has instructions for it, since emulated bf16 is slower than fp32."""
    if os.environ.get("LIT_PRECISION") == "fp32":
        return torch.float32
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32
