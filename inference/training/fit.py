"""From a folder of data and a recipe to a model folder."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from inference.errors import LitError
from inference.segmentation.device import pick_device
from inference.training.cases import Case, load_case, load_head
from inference.training.cohort import read_cohort, split_fold
from inference.training.examples import Example, tumor_example, validation_examples
from inference.training.heads import head_example
from inference.training.loop import Progress, Run
from inference.training.recipes import FOLDS, Recipe
from inference.training.simulator.draw import Draw

VALIDATION_HEADS = 16


def fit(recipe: Recipe, *, data: Path, out: Path, start_from: Path | None = None) -> Progress:
    device = pick_device()
    if recipe.schedule == "plateau" and recipe.fold is None:
        raise LitError("Early stopping needs validation cases, so this recipe needs a fold.")
    run = Run(recipe, folder=out, device=device, start_from=start_from)
    return run.train(*training_data(recipe, data, device))


def training_data(recipe: Recipe, data: Path, device: torch.device) -> tuple[Callable[[Draw], Example], list[Example]]:
    """A source of training examples, and the fixed validation examples."""
    if recipe.plan.outputs == ("brain",):
        heads = load_all(partial(load_head, plan=recipe.plan), sorted(data.glob("*_t1.nii.gz")), device)
        if len(heads) < FOLDS:
            raise LitError(f"{data} must hold {FOLDS} or more heads, each as NAME_t1.nii.gz and NAME_brain.nii.gz.")
        if recipe.fold is None:
            return partial(head_example, heads, recipe), []
        held_out = heads[recipe.fold :: FOLDS]
        del heads[recipe.fold :: FOLDS]
        validation = [head_example(held_out, recipe, Draw(seed, device=device)) for seed in range(VALIDATION_HEADS)]
        return partial(head_example, heads, recipe), validation
    cases, held_out = (
        load_all(partial(load_case, plan=recipe.plan), studies, device)
        for studies in split_fold(read_cohort(data), recipe.fold)
    )
    return partial(tumor_example, cases, recipe), validation_examples(held_out, recipe, device)


def load_all(load: Callable[[Any], Case], sources: Iterable[Any], device: torch.device) -> list[Case]:
    """Cases move to the GPU where they leave it room to train."""
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        cases = list(pool.map(load, sources))
    if device.type == "cuda" and sum(case.layers.nbytes for case in cases) < torch.cuda.mem_get_info(device)[0] / 4:
        return [replace(case, layers=case.layers.to(device)) for case in cases]
    return cases
