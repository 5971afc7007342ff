"""The enhancing label, from the network and from Otsu's method together."""

from inference.labels import Label
from inference.measure import structure_mask
from inference.result import Check
from inference.segmentation.otsu import remove_cavity, unconfirmed
from inference.segmentation.quality import NEGLIGIBLE_ML
from inference.volume import Volume

LARGEST_DROPPED_SHARE = 0.5


def settle_enhancement(
    labels: Volume, *, t1c: Volume, brain: Volume, by_network: bool
) -> tuple[dict[str, float], list[Check]]:
    """Changes `labels` in place, and gives the enhancing volume by each method alone.

    The network draws the outline, and a part in which Otsu's method finds nothing becomes non-enhancing core. Where
    that would drop most of the enhancement, the tumour may just be faint, so it stays and a reader is asked.
    """
    otsu = remove_cavity(t1c, structure_mask(labels.array, "gtv2"), brain=brain.array)
    by_method = {"otsu": round(labels.ml(otsu), 3)}
    if not by_network:
        labels.array[otsu] = Label.ENHANCING
        return by_method, []

    network = structure_mask(labels.array, "enhancing")
    doubted = unconfirmed(network, otsu=otsu)
    network_ml, doubted_ml = labels.ml(network), labels.ml(doubted)
    by_method["network"] = round(network_ml, 3)
    if doubted_ml > max(LARGEST_DROPPED_SHARE * network_ml, NEGLIGIBLE_ML["enhancing"]):
        message = f"Of {network_ml:.1f} mL of enhancement, {doubted_ml:.1f} mL is hardly brighter than normal brain."
        return by_method, [Check(name="faint", value=round(doubted_ml, 3), verdict="needs_review", message=message)]
    labels.array[doubted] = Label.NECROTIC
    return by_method, []
