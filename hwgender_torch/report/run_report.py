"""The report of one run: report.html, figures/ and tables/."""

from pathlib import Path
from typing import Any

import numpy as np

from hwgender_torch.evaluation.run import Run
from hwgender_torch.evaluation.scores.balance import leading_score
from hwgender_torch.report import explanations, run_figures, run_tables
from hwgender_torch.report.canvas import paper_style, save_figures
from hwgender_torch.report.page import write_page
from hwgender_torch.report.pictures import save_pictures
from hwgender_torch.report.tables import save_tables

_PICTURES = {"cleaned": "cleaned", "refused": "refused", "views": "picture", "hands": "hand"}
_PICTURES["mistaken"] = "mistake"


def write_run_report(
    folder: Path,
    run: Run,
    settings: dict[str, Any],
    pictures: dict[str, dict[str, np.ndarray]],
) -> None:
    """`settings` is the resolved config, and `pictures` holds titled 2-D images by their kind."""
    metrics, synthetic = run.metrics, run.metrics["synthetic"]
    tables = {
        "scores": run_tables.scores_table(metrics),
        "classes": run_tables.classes_table(metrics),
        "baselines": run_tables.baselines_table(metrics),
        "by_column": run_tables.by_column_table(metrics),
        "confusion": run_tables.confusion_table(metrics),
        "importance": explanations.importance_table(run),
        "mistakes": explanations.mistakes_table(run),
    }
    save_tables(folder / "tables", tables, synthetic)
    with paper_style():
        figures = {
            "roc": run_figures.roc(run),
            "calibration": run_figures.calibration(run),
            "confusion": run_figures.confusion(run),
        }
        drawings = save_figures(folder / "figures", figures, synthetic)
    write_page(
        folder,
        "run.html",
        title=f"Predicting {metrics['target']} from handwriting",
        synthetic=synthetic,
        metrics=metrics,
        score=leading_score(metrics),
        page_counts=run_tables.page_counts(metrics),
        pooled=len(run.scored) > metrics["count"],
        has_writer_scores=run_tables.has_writer_scores(metrics),
        tables=tables,
        drawings=drawings,
        **{
            kind: save_pictures(folder / "figures", stem, pictures.get(kind, {}))
            for kind, stem in _PICTURES.items()
        },
        chosen=run_tables.chosen_table(metrics),
        environment=run_tables.settings_table(metrics["environment"]),
        settings=run_tables.settings_table(settings),
    )
