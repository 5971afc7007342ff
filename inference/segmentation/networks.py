"""The architectures, built on MONAI. Each takes and gives (batch, channel, x, y, z)."""

import torch
from monai.networks.blocks import SimpleASPP
from monai.networks.nets import DynUNet, SegResNetVAE, SwinUNETR
from torch import nn

from inference.segmentation.plan import Plan
from inference.segmentation.swin_unet import SwinUnet

# Slow, because a batch of a few patches is a poor sample of the statistics that inference relies on.
BATCH_NORM = ("batch", {"momentum": 0.02})
# Lesions are rare. A network that starts at even odds spends its first thousand steps learning only that.
RARE_LOGIT = -4.0


def build_network(plan: Plan) -> nn.Module:
    network = _architecture(plan)
    convolutions = (module for module in network.modules() if isinstance(module, nn.Conv2d | nn.Conv3d))
    head = next(module for module in convolutions if module.out_channels == len(plan.outputs))
    nn.init.constant_(head.bias, RARE_LOGIT)
    return network


def _architecture(plan: Plan) -> nn.Module:
    channels = {"in_channels": len(plan.channels), "out_channels": len(plan.outputs)}
    match plan.architecture:
        case "unet-3d":
            return _unet(plan, dimensions=3)
        case "unet-2d":
            return SliceBySlice(_unet(plan, dimensions=2))
        case "resunet-2d":
            network, width = _unet(plan, dimensions=2, residual=True), plan.filters[-1]
            network.bottleneck.pyramid = SimpleASPP(2, width, width // 4, norm_type=BATCH_NORM)
            network.bottleneck.register_forward_hook(lambda block, _, features: block.pyramid(features))
            return SliceBySlice(network)
        case "swin-unet-2d":
            return SliceBySlice(SwinUnet(**channels))
        case "swin-unetr":
            return SwinUNETR(feature_size=24, **channels)
        case _:
            return RegularizedSegResNet(plan.patch_shape, vae_estimate_std=True, init_filters=16, **channels)


def _unet(plan: Plan, *, dimensions: int, residual: bool = False) -> DynUNet:
    # Batch normalisation folds into the convolutions and, unlike instance normalisation, ignores the field of view.
    levels = len(plan.filters)
    return DynUNet(
        dimensions,
        len(plan.channels),
        len(plan.outputs),
        kernel_size=[3] * levels,
        strides=[1] + [2] * (levels - 1),
        upsample_kernel_size=[2] * (levels - 1),
        filters=plan.filters,
        norm_name=BATCH_NORM,
        act_name=("relu", {"inplace": True}),
        res_block=residual,
    )


class SliceBySlice(nn.Module):
    """A 2D network, run on every axial slice."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        slices = self.network(images.movedim(-1, 1).flatten(0, 1))
        return slices.unflatten(0, (len(images), -1)).movedim(1, -1)


class RegularizedSegResNet(SegResNetVAE):
    """Gives logits alone, like the others, and leaves the VAE branch's KL + L2 loss in `penalty`."""

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        logits, self.penalty = super().forward(images)
        return logits
