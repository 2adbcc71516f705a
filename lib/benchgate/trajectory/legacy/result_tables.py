"""Methods by datasets, from saved statistics, as rows for a `.tsv` file or the terminal."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from benchgate.io.files import list_folder
from benchgate.io.spreadsheet import spreadsheet_text
from benchgate.model.errors import bad_input
from benchgate.model.figures import Cell, Table
from benchgate.trajectory.datasets import AVERAGE, eth_ucy_average
from benchgate.trajectory.legacy import stats_files
from benchgate.trajectory.legacy.stats_files import Record, Statistic
from benchgate.trajectory.metrics.categories import CATEGORIES

Records = Mapping[tuple[str, str], Record]


def gather(
    root: Path, statistic: Statistic, methods: Sequence[str] | None, datasets: Sequence[str] | None
) -> Records:
    """A statistic by method and dataset. None stands for all that are in `root`."""
    records = {}
    for method in sorted(methods or _folders(root)):
        for dataset in _folders(root / method):
            record = stats_files.load(root / method / dataset, statistic)
            if record is not None and (datasets is None or dataset in datasets):
                records[method, dataset] = record
    return records


def tabulate_records(title: str, records: Records, by_category: bool) -> Table:
    """A table of methods by datasets, in alphabetical order, then any ETH/UCY average."""
    methods, datasets = (sorted(set(names)) for names in zip(*records, strict=True))
    for dataset in datasets:
        units = {m: record.unit for (m, d), record in records.items() if d == dataset}
        if len(set(units.values())) > 1:
            found = ", ".join(f"{method} in {unit}" for method, unit in units.items())
            raise bad_input(dataset, found, "one unit; evaluate again with one --report_unit")

    def value(method: str, dataset: str, group: int) -> float | None:
        avg = records[method, dataset].avg if (method, dataset) in records else None
        return avg[group] if isinstance(avg, list) else avg

    rows: list[list[Cell]] = []
    for group, lead in enumerate([[name] for name in CATEGORIES] if by_category else [[]]):
        for method in methods:
            values = {dataset: value(method, dataset, group) for dataset in datasets}
            rows.append([*lead, method, *values.values(), eth_ucy_average(values)])
    columns = [*(["Category"] if by_category else []), "Method", *datasets, AVERAGE]
    width = len(columns) - all(row[-1] is None for row in rows)
    return Table(title=title, columns=columns[:width], rows=[row[:width] for row in rows])


def as_tsv(table: Table) -> str:
    def text(cell: Cell) -> str:
        cell = "" if cell is None else cell
        return spreadsheet_text(cell) if isinstance(cell, str) else str(cell)

    rows: list[Sequence[Cell]] = [table.columns, *table.rows]
    return "".join("\t".join(map(text, row)) + "\n" for row in rows)


def caveats(records: Records) -> Iterator[str]:
    """What keeps the cells of a table from being compared like for like."""
    unverified = dict.fromkeys(method for (method, _), one in records.items() if not one.verified)
    if unverified:
        yield f"Not verified against raw tracks: {', '.join(unverified)}."
    for (method, dataset), record in records.items():
        if record.published_scenes not in (None, record.scenes):
            published = f"the published split has {record.published_scenes}"
            yield f"{method} has {record.scenes} scenes of {dataset}, where {published}."
    for key in ("samples", "radius_m", "min_agents", "split", "predicted_steps"):
        values = sorted({str(record.settings.get(key)) for record in records.values()})
        if len(values) > 1:
            yield f"These results differ in {key}: {', '.join(values)}."


def _folders(path: Path) -> list[str]:
    return [entry.name for entry in list_folder(path) if entry.is_dir()]
