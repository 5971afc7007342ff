"""What is known of a patient before the operation, and whether a glioblastoma model may speak about them."""

from dataclasses import dataclass, replace

import numpy as np

# The public cohorts span 18 to 89 years, 3.6 to 308 mL of tumour and 0.4 to 102 mL of enhancement.
AGE_RANGE = (18, 95)
WHOLE_TUMOR_RANGE_ML = (1, 450)
LEAST_ENHANCING_ML = 0.1

FACT_NAMES = {
    "age": "Age",
    "resection": "Extent of resection",
    "mgmt": "MGMT promoter",
    "idh": "IDH",
    "kps": "KPS",
    "volumes": "Tumour volumes",
}
VOLUME_FIELDS = ("enhancing_ml", "necrotic_ml", "flair_ml", "whole_tumor_ml")


@dataclass(frozen=True, kw_only=True)
class Facts:
    """None is unknown. `flair_ml` is the non-enhancing lesion alone, so the three parts add up to the whole."""

    age: float | None
    resection: str | None = None  # biopsy, subtotal or gross_total
    mgmt: str | None = None  # methylated or unmethylated
    idh: str | None = None  # mutant or wildtype
    kps: float | None = None
    enhancing_ml: float | None = None
    necrotic_ml: float | None = None
    flair_ml: float | None = None
    whole_tumor_ml: float | None = None

    @property
    def parts_ml(self) -> list[float]:
        return [ml for ml in (self.enhancing_ml, self.necrotic_ml, self.flair_ml) if ml is not None]

    @property
    def total_ml(self) -> float | None:
        if self.whole_tumor_ml is None and len(self.parts_ml) == 3:
            return sum(self.parts_ml)
        return self.whole_tumor_ml

    @property
    def unknown(self) -> list[str]:
        """Keys of FACT_NAMES."""
        names = [name for name in FACT_NAMES if name != "volumes" and getattr(self, name) is None]
        return names if self.parts_ml or self.total_ml is not None else [*names, "volumes"]

    def without(self, names: list[str]) -> "Facts":
        """The same patient, with these keys of FACT_NAMES unknown."""
        fields = [field for name in names for field in (VOLUME_FIELDS if name == "volumes" else [name])]
        return replace(self, **dict.fromkeys(fields))


@dataclass(frozen=True, kw_only=True)
class Cohort:
    """One hospital's patients with their outcomes. `days` runs to death, or else to the last contact."""

    name: str
    facts: list[Facts]
    days: np.ndarray
    died: np.ndarray

    def subset(self, chosen: np.ndarray) -> "Cohort":
        facts = [self.facts[index] for index in np.flatnonzero(chosen)]
        return Cohort(name=self.name, facts=facts, days=self.days[chosen], died=self.died[chosen])


def refusal(facts: Facts) -> str | None:
    """Why this patient is too unlike the patients behind the models to get a prediction."""
    youngest, oldest = AGE_RANGE
    smallest, largest = WHOLE_TUMOR_RANGE_ML
    if facts.age is None:
        return "The patient's age is not recorded."
    if facts.age < youngest:
        return f"The patient is under {youngest}, and the models were fitted on adults only."
    if facts.age > oldest:
        return f"The patient is over {oldest}, well beyond the ages that the models were fitted on."
    if (ml := max(facts.total_ml or 0, sum(facts.parts_ml))) > largest:
        return f"The tumour measures {ml:,.0f} mL, and the models do not cover tumours over {largest} mL."
    if facts.total_ml is not None and facts.total_ml < smallest:
        return f"The tumour measures under {smallest} mL, far less than any that the models were fitted on."
    if facts.enhancing_ml is not None and facts.enhancing_ml < LEAST_ENHANCING_ML:
        return "The tumour does not enhance, and the models were fitted on enhancing glioblastomas only."
    if facts.kps == 0:
        return "A KPS of 0 means that the patient has died."
    return None
