"""Clinical facts against the true and predicted survival class: ANOVA for numbers, chi-square for categories."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from inference.survival.classes import Scheme
from tracking.cohort.members import Members
from tracking.cohort.variables import FACTS, PREDICTIONS

# Below this expected count in a cell, the chi-square approximation is poor.
FEW_EXPECTED = 5


def associations(members: Members, *, scheme: Scheme, model: str) -> dict[str, Any]:
    outcomes, predict = members.outcomes, PREDICTIONS[f"{model}_{scheme.name}"].value
    classes = {
        "true": {
            pk: scheme.classify(row.os_days, died=row.os_event)
            for pk, row in outcomes.items()
            if row.os_days is not None
        },
        "predicted": {pk: predict(members, pk) for pk in outcomes},
    }
    classes = {kind: {pk: name for pk, name in found.items() if name} for kind, found in classes.items()}
    rows = []
    for key, variable in FACTS.items():
        values = {pk: value for pk in outcomes if (value := variable.value(members, pk)) is not None}
        if values:
            name, test = ("anova", anova) if variable.levels is None else ("chi_square", chi_square)
            results = {
                kind: test([(found[pk], value) for pk, value in values.items() if pk in found])
                for kind, found in classes.items()
            }
            rows.append({"fact": key, "label": variable.label, "test": name, **results})
    return {"classes": {kind: dict(Counter(found.values())) for kind, found in classes.items()}, "facts": rows}


def anova(pairs: list[tuple[str, float]]) -> dict[str, Any] | None:
    """One-way ANOVA of (class, value) pairs. None where it is undefined."""
    from scipy.stats import f_oneway

    groups = defaultdict(list)
    for name, value in pairs:
        groups[name].append(value)
    if len(groups) < 2 or all(min(values) == max(values) for values in groups.values()):
        return None
    statistic, p = f_oneway(*groups.values())
    few = min(map(len, groups.values())) < FEW_EXPECTED
    return {"patients": len(pairs), "statistic": float(statistic), "p": float(p), "few": few}


def chi_square(pairs: list[tuple[str, Any]]) -> dict[str, Any] | None:
    """Pearson's test of (class, category) pairs, with no continuity correction. None where it is undefined."""
    from scipy.stats import chi2_contingency

    counts = Counter(pairs)
    names, levels = {name for name, _ in counts}, {level for _, level in counts}
    if len(names) < 2 or len(levels) < 2:
        return None
    table = np.array([[counts[name, level] for level in levels] for name in names])
    statistic, p, _, expected = chi2_contingency(table, correction=False)
    few = bool(expected.min() < FEW_EXPECTED)
    return {"patients": len(pairs), "statistic": float(statistic), "p": float(p), "few": few}
