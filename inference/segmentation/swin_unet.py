"""A 2D Swin-Unet: shifted-window transformer blocks in the encoder and in the decoder."""

import torch
from monai.networks.nets.swin_unetr import BasicLayer
from torch import nn

WIDTHS = (48, 96, 192, 384)
TOKEN_PIXELS = 4
HEAD_WIDTH = 16


def _stage(width: int) -> nn.Module:
    return BasicLayer(width, depth=2, num_heads=width // HEAD_WIDTH, window_size=(7, 7), drop_path=[0.0, 0.0])


class SwinUnet(nn.Module):
    def __init__(self, *, in_channels: int, out_channels: int) -> None:
        super().__init__()
        narrow, wide = WIDTHS[:-1], WIDTHS[1:]
        self.embed = nn.Conv2d(in_channels, WIDTHS[0], TOKEN_PIXELS, TOKEN_PIXELS)
        self.encoders = nn.ModuleList(_stage(width) for width in narrow)
        self.merges = nn.ModuleList(nn.Conv2d(a, b, 2, 2) for a, b in zip(narrow, wide, strict=True))
        self.bottom = _stage(WIDTHS[-1])
        self.expansions = nn.ModuleList(nn.ConvTranspose2d(b, a, 2, 2) for a, b in zip(narrow, wide, strict=True))
        self.decoders = nn.ModuleList(nn.Sequential(nn.Conv2d(2 * width, width, 1), _stage(width)) for width in narrow)
        self.head = nn.Sequential(
            nn.ConvTranspose2d(WIDTHS[0], WIDTHS[0], TOKEN_PIXELS, TOKEN_PIXELS),
            nn.GroupNorm(1, WIDTHS[0]),
            nn.Conv2d(WIDTHS[0], out_channels, 1),
        )

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        tokens, skips = self.embed(images), []
        for encode, merge in zip(self.encoders, self.merges, strict=True):
            skips.append(encode(tokens))
            tokens = merge(skips[-1])
        tokens = self.bottom(tokens)
        for expand, decode in zip(self.expansions[::-1], self.decoders[::-1], strict=True):
            tokens = decode(torch.cat([expand(tokens), skips.pop()], dim=1))
        return self.head(tokens)
