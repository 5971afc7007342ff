"""Trains the Siamese embedding and its classifier on the backbone's features. The settings were fixed in advance."""

from collections.abc import Sequence

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch.nn import functional

from inference.errors import LitError
from inference.survival.classes import Scheme
from inference.survival.ensemble.cases import Case
from inference.survival.ensemble.model import Head

EMBEDDING_SIZE = 16
STEPS = 300
PAIRS = 64
MARGIN = 2.0
CONTRASTIVE_SHARE = 0.5
WEIGHT_PENALTY = 0.05
DROPOUT = 0.5
FEWEST_IN_CLASS = 3


def contrastive_loss(first: torch.Tensor, second: torch.Tensor, *, differ: torch.Tensor) -> torch.Tensor:
    """Draws a pair of one class together, and pushes any other pair at least the margin apart."""
    distance = functional.pairwise_distance(first, second)
    return torch.where(differ, functional.relu(MARGIN - distance), distance).square().mean() / 2


def with_class(cases: Sequence[Case], scheme: Scheme) -> tuple[list[Case], np.ndarray]:
    """The cases whose class is known, and its index for each."""
    named = [(case, scheme.classify(case.days, died=case.died)) for case in cases]
    return [case for case, name in named if name], np.array([scheme.classes.index(name) for _, name in named if name])


def train_head(cases: Sequence[Case], scheme: Scheme) -> Head:
    cases, classes = with_class(cases, scheme)
    for index, name in enumerate(scheme.classes):
        if np.count_nonzero(classes == index) < FEWEST_IN_CLASS:
            raise LitError(
                f"Too few patients lived {scheme.describe(name)}: every fit, in cross-validation too, "
                f"needs {FEWEST_IN_CLASS} in each class."
            )
    features = np.concatenate([case.features for case in cases])
    slices = np.array([len(case.features) for case in cases])
    mean, scale = features.mean(axis=0), features.std(axis=0)
    # A feature that ImageNet needs and brains hardly ever show would otherwise be blown up into noise.
    scale += scale.mean()
    embedding, classifier = _train_twins((features - mean) / scale, slices, classes)
    weights = embedding[:-1] / scale[:, None]
    embedding = np.vstack([weights, embedding[-1] - mean @ weights])
    return Head(
        embedding=embedding,
        classifier=classifier,
        neighbors=features @ weights + embedding[-1],
        neighbor_classes=np.repeat(classes, slices).astype(np.uint8),
        age=_fit_age(np.array([case.age for case in cases]), classes),
    )


def _train_twins(features: np.ndarray, slices: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Classes, and patients within a class, are drawn equally often, whatever the size of their tumours."""
    random = np.random.default_rng(0)
    torch.manual_seed(0)
    sizes = np.bincount(classes)
    embed, classify = torch.nn.Linear(features.shape[1], EMBEDDING_SIZE), torch.nn.Linear(EMBEDDING_SIZE, len(sizes))
    optimizer = torch.optim.Adam([*embed.parameters(), *classify.parameters()], lr=1e-3)
    first_slice = np.cumsum(slices) - slices
    for _ in range(STEPS):
        patients = random.choice(len(classes), 2 * PAIRS, p=1 / sizes[classes] / len(sizes))
        batch = features[first_slice[patients] + random.integers(slices[patients])]
        kept = random.random(batch.shape, dtype=np.float32) >= DROPOUT
        embedded = embed(torch.from_numpy(batch * kept / (1 - DROPOUT)))
        truth = torch.from_numpy(classes[patients])
        loss = (
            CONTRASTIVE_SHARE * contrastive_loss(*embedded.split(PAIRS), differ=truth[:PAIRS] != truth[PAIRS:])
            + (1 - CONTRASTIVE_SHARE) * functional.cross_entropy(classify(embedded), truth)
            + WEIGHT_PENALTY * embed.weight.square().sum()
        )
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return _matrix(embed), _matrix(classify)


def _matrix(layer: torch.nn.Linear) -> np.ndarray:
    return np.vstack([layer.weight.detach().numpy().T, layer.bias.detach().numpy()])


def _fit_age(ages: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Logits of the classes from age in years. They also carry how common each class is."""
    fitted = LogisticRegression().fit(ages[:, None] / 10, classes)
    matrix = np.vstack([fitted.coef_.T / 10, fitted.intercept_])
    return matrix if matrix.shape[1] > 1 else np.hstack([np.zeros((2, 1)), matrix])
