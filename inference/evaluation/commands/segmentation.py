from argparse import ArgumentParser
from collections import Counter
from typing import Any

from inference.evaluation.commands.arguments import add_study_arguments, chosen_studies, write_rows
from inference.labels import SEQUENCES

HELP = "Dice, Jaccard, Hausdorff distances, lesion detection and volume error, through the whole pipeline."


def add_arguments(parser: ArgumentParser) -> None:
    add_study_arguments(parser)
    parser.add_argument("--sequences", nargs="+", choices=SEQUENCES, default=SEQUENCES, help="those shown to the model")
    parser.add_argument("--simulate", choices=["surgery", "no-tumor"], help="change each case first")
    parser.add_argument("--slice-mm", type=float, help="average the scans to axial slices this thick")
    parser.add_argument("--repeats", type=int, default=1, help="simulated operations for each case")


def run(options: dict[str, Any]) -> None:
    studies = chosen_studies(options)

    from inference.evaluation.accuracy import measure_accuracy, summarize
    from inference.evaluation.metrics import METRICS

    settings = {name: options[name] for name in ("model", "sequences", "simulate", "slice_mm")}
    rows = measure_accuracy(studies, repeats=max(options["repeats"], 1), **settings)
    write_rows(rows, options["out"])
    summary = summarize(rows)
    print(f"{len(studies)} cases: mean (95% bootstrap interval)")
    print(f"{'':32}" + "".join(f"{structure:26}" for structure in summary))
    for metric in METRICS:
        form = (
            "{:.1f} ({:.1f} to {:.1f})" if metric.endswith(("_mm", "_ml", "_percent")) else "{:.3f} ({:.3f} to {:.3f})"
        )
        cells = [form.format(*scores[metric]) if metric in scores else "-" for scores in summary.values()]
        print(f"{metric:32}" + "".join(f"{cell:25} " for cell in cells))
    verdicts = Counter(row["quality"] for row in rows if row["structure"] == rows[0]["structure"])
    print("Quality control: " + "; ".join(f"{count} {verdict}" for verdict, count in verdicts.items()))
