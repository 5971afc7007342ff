"""Simulated patients whose true survival curves are known."""

import numpy as np

from inference.survival.facts import Cohort, Facts


def simulate(patients, *, seed=0, name="simulated", shift=0.0, follow_up_days=1500):
    """Log odds of death: 2 log(years) + 0.5 a decade over 60 - 1.2 if methylated + shift. Half lack MGMT."""
    random = np.random.default_rng(seed)
    age, methylated = random.uniform(30, 85, patients), random.random(patients) < 0.4
    risk = 0.5 * (age - 60) / 10 - 1.2 * methylated + shift
    death = 365.25 * np.exp((random.logistic(size=patients) - risk) / 2)
    lost = random.uniform(0, follow_up_days, patients)
    mgmt = [None if index % 2 else "methylated" if yes else "unmethylated" for index, yes in enumerate(methylated)]
    facts = [Facts(age=years, mgmt=status) for years, status in zip(age.tolist(), mgmt, strict=True)]
    return Cohort(name=name, facts=facts, days=np.ceil(np.minimum(death, lost)), died=death <= lost)
