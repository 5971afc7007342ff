"""The frozen ImageNet ResNet50 that both twins of the Siamese network share."""

from functools import cache

import numpy as np
import torch
from monai.networks.nets.resnet import ResNet
from safetensors.torch import load_file

from inference.segmentation.device import pick_device, pick_precision
from inference.survival.ensemble.weights import backbone_weights

BATCH = 16


@cache
def _network(device: torch.device) -> torch.nn.Module:
    weights = {name: tensor for name, tensor in load_file(backbone_weights()).items() if not name.startswith("fc.")}
    network = ResNet(
        "bottleneck",
        layers=[3, 4, 6, 3],
        block_inplanes=[64, 128, 256, 512],
        spatial_dims=2,
        n_input_channels=3,
        conv1_t_stride=2,
        feed_forward=False,
        bias_downsample=False,
    )
    network.load_state_dict(weights)
    return network.eval().to(device, memory_format=torch.channels_last)


def slice_features(slices: np.ndarray) -> np.ndarray:
    """2,048 features for each slice."""
    device = pick_device()
    network, precision = _network(device), pick_precision(device)
    batches = torch.from_numpy(slices).contiguous(memory_format=torch.channels_last).split(BATCH)
    with torch.inference_mode(), torch.autocast(device.type, precision, enabled=precision != torch.float32):
        return torch.cat([network(batch.to(device)).float().cpu() for batch in batches]).numpy()
