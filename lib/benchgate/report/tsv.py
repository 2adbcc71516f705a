"""One tab-separated row per case and metric, unrounded, for spreadsheets and data frames."""

import csv
import io

from benchgate.io.spreadsheet import spreadsheet_text
from benchgate.model.records import Results

_HEADER = (
    *("case", "outcome", "synthetic", "metric", "value", "unit", "better", "n"),
    *("low_95", "high_95", "baseline", "verdict", "rule", "case_rule", "seeds", "sd_over_seeds"),
)


def tsv_report(results: Results) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, _HEADER, delimiter="\t", lineterminator="\n")
    writer.writeheader()
    for key, case in sorted(results.cases.items()):
        start = {
            "case": spreadsheet_text(key),
            "outcome": case.outcome,
            "synthetic": case.synthetic,
            "case_rule": case.rule,
        }
        if not case.metrics:
            writer.writerow(start)
        for name, metric in sorted(case.metrics.items()):
            low, high = metric.interval or (None, None)
            change = metric.comparison
            writer.writerow(
                {
                    **start,
                    "metric": spreadsheet_text(name),
                    "value": metric.value,
                    "unit": spreadsheet_text(metric.unit),
                    "better": metric.better,
                    "n": metric.n,
                    "low_95": low,
                    "high_95": high,
                    "baseline": change and change.baseline,
                    "verdict": change and change.verdict,
                    "rule": change and change.rule,
                    "seeds": len(metric.by_seed) or None,
                    "sd_over_seeds": metric.spread,
                }
            )
        for curve in (curve for curve in case.curves if curve.metric):
            for x, y in zip(curve.x, curve.y, strict=True):
                name = spreadsheet_text(f"{curve.metric}_{x:g}" if isinstance(x, float) else str(x))
                writer.writerow(start | {"metric": name, "value": y, "unit": curve.unit})
    return text.getvalue()
