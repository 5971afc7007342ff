"""One patient's prediction in full, as the page and the API give it."""

from typing import Any

import numpy as np

from inference.survival.classes import DAYS_PER_MONTH, SCHEMES, YEAR_DAYS
from inference.survival.clinical.model import ClinicalModel
from inference.survival.facts import FACT_NAMES, Facts

HORIZONS_MONTHS = (6, 12, 24)
CURVE_MONTHS = 48
SUMMARY_COLUMNS = (
    "survival_6_months",
    "survival_12_months",
    "survival_24_months",
    "survival_12_months_low",
    "survival_12_months_high",
    "median_days",
    "survival_two_classes",
    "survival_three_classes",
    "survival_unknown_facts",
)


def summaries(model: ClinicalModel, patients: list[Facts]) -> list[dict[str, Any]]:
    """SUMMARY_COLUMNS for each patient. Ask `refusal` first."""
    risks = model.risks(patients)
    alive = model.survival(risks.total, np.array(HORIZONS_MONTHS) * DAYS_PER_MONTH)
    probabilities = np.hstack([alive, *model.band(risks, [YEAR_DAYS])]).round(4).tolist()
    medians = model.days_until(risks.total, alive=0.5).tolist()
    rows = (
        [*figures, round(median), *(scheme.classify(median) for scheme in SCHEMES), " ".join(facts.unknown)]
        for figures, median, facts in zip(probabilities, medians, patients, strict=True)
    )
    return [dict(zip(SUMMARY_COLUMNS, row, strict=True)) for row in rows]


def prognosis(model: ClinicalModel, facts: Facts) -> dict[str, Any]:
    """Times count from the first operation. Ask `refusal` first."""
    risks = model.risks([facts])
    months = np.arange(1, CURVE_MONTHS + 1)
    alive = model.survival(risks.total, months * DAYS_PER_MONTH)[0]
    low, high = (limit[0] for limit in model.band(risks, months * DAYS_PER_MONTH))
    curve = [{"months": 0, "survival": 1.0, "low": 1.0, "high": 1.0}] + [
        {"months": month, "survival": middle, "low": lower, "high": upper}
        for month, (middle, lower, upper) in enumerate(np.column_stack([alive, low, high]).round(4).tolist(), 1)
    ]
    early, median, late = (float(model.days_until(risks.total, alive=share)[0]) for share in (0.75, 0.5, 0.25))

    # The facts are revealed one by one, so that their changes sum to the distance from the average patient.
    revealed = model.risks([facts.without(list(FACT_NAMES)[known:]) for known in range(len(FACT_NAMES) + 1)]).total
    steps = model.survival(revealed, [YEAR_DAYS])[:, 0]
    return {
        "median_days": round(median),
        "middle_half_days": [round(early), round(late)],
        "horizons": [curve[month] for month in HORIZONS_MONTHS],
        "curve": curve,
        **{scheme.name: scheme.classify(median) for scheme in SCHEMES},
        "average_survival_12_months": round(float(steps[0]), 4),
        "contributions": [
            {
                "fact": fact,
                "known": fact not in facts.unknown,
                "odds_ratio": round(float(np.exp(risk)), 3),
                "survival_12_months_change": round(float(change), 4),
            }
            for fact, risk, change in zip(FACT_NAMES, np.diff(revealed), np.diff(steps), strict=True)
        ],
    }
