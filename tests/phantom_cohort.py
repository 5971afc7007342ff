"""A small labelled cohort of synthetic studies, in the layout that `lit train` reads."""

from inference.formats.nifti import write_nifti
from inference.phantoms.study import phantom_study


def write_phantom_cohort(folder, *, splits):
    lines = ["case,split"]
    for index, split in enumerate(splits):
        phantom = phantom_study(enhancing_ml=8 + 3 * index, seed=index, spacing_mm=2)
        phantom.save(folder / f"case-{index}")
        write_nifti(phantom.labels, folder / f"case-{index}" / "seg.nii.gz")
        lines.append(f"case-{index},{split}")
    (folder / "cases.csv").write_text("\n".join(lines))
    return folder
