"""Bright things that are not tumour: venous sinuses, dura, marrow, and what imperfect skull stripping leaves."""

import torch

from inference.training.simulator.draw import soft
from inference.training.simulator.patch import CAVITY, GTV1, GTV2, Patch


def fill_sinuses(patch: Patch) -> None:
    draw = patch.draw
    right, anterior, superior = patch.anatomy
    below = patch.depth - draw.between(-2, 3)
    radius = draw.between(2.5, 6) * (1 + 0.25 * patch.field(20))
    # The confluence, at the back of the head, is where the sagittal sinus ends and the transverse sinuses begin.
    above_confluence = superior + draw.between(18, 32) - anterior * draw.between(-0.25, 0.1)
    sagittal = soft(radius - torch.hypot(right, below), 1.5) * soft(above_confluence - 0.5 * anterior.clamp(min=0), 6)
    transverse = soft(radius - torch.hypot(above_confluence, below), 1.5) * soft(-anterior - 10, 10)
    veins = soft(draw.between(0.5, 2) - torch.hypot(patch.field(22) * 16, patch.depth - 1), 1)
    blood = torch.maximum(torch.maximum(sagittal, transverse), veins) * (1 - patch.regions[GTV1])
    levels = [draw.between(1.5, 3), draw.between(0.2, 1.3), draw.between(0.6, 1.2), draw.between(0.3, 1.5)]
    patch.paint(blood, levels, texture=1 + 0.12 * patch.field(7))


def line_skull(patch: Patch, *, bone_mm: float) -> None:
    """Enhancing dura, thickest over a craniotomy, and fatty marrow."""
    draw = patch.draw
    height = 0.6 * patch.field(14) - patch.depth - draw.between(0, 2)
    craniotomy = soft(draw.between(20, 45) - patch.distance(patch.focus + patch.outward * 15), 12)
    thickness = draw.between(0, 1.3) * (1 + 0.5 * patch.field(25)) + craniotomy * draw.between(0, 3)
    dura = soft(height, 1) * soft(thickness - height, 1) * (1 - patch.regions[GTV2] + patch.regions[CAVITY])
    levels = [draw.between(1.2, 2.7), draw.between(0.5, 1.9), draw.between(0.6, 1), draw.between(0.5, 1.5)]
    patch.paint(dura.clamp(0, 1), levels)
    marrow = soft(1.8 + patch.field(10) - (height - bone_mm).abs(), 1.5) * soft(patch.field(30) + 0.7, 1)
    fat = draw.between(0.5, 2.8)
    patch.paint(marrow, [fat, draw.between(0.3, 1.6), fat, draw.between(0.5, 1.8)], texture=1 + 0.15 * patch.field(4))


def strip_imperfectly(patch: Patch) -> None:
    """Puts a skull around a stripped brain, and lets the mask stray into it or into the cortex."""
    draw = patch.draw
    # The case's own black surround has bled into its outermost voxels, so those are painted over too.
    outside = 1 - soft(patch.brain - 0.9, 0.2)
    patch.paint(outside, patch.fluid)
    patch.paint(outside * soft(-patch.depth - draw.between(0, 3), 1.5), [draw.between(0.1, 0.4)] * 4)
    line_skull(patch, bone_mm=draw.between(4.5, 8))
    margin = draw.between(-1.5, 2.5) + draw.between(0, 4) * (patch.field(30) - 0.4).clamp(min=0)
    patch.brain = (patch.depth + margin > 0).float()
