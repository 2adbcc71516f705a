from benchgate.model.figures import Several, Spread
from benchgate.model.track import Row
from benchgate.trajectory.datasets import ETH_UCY
from benchgate.trajectory.paper_tables import methods_by_datasets


def row(name, dataset, value, unit="m", k="20", truth="", **more):
    values = {"min_ade": value, "min_fde": 2 * value}
    return Row(
        name, (dataset,), values, dict.fromkeys(values, unit), {"K": k}, dataset + truth, **more
    )


def test_the_average_needs_all_five_datasets_and_leaves_sdd_out():
    rows = [row("whole", "trajnet_sdd", 30, "px")]
    rows += [row("whole", dataset, n) for n, dataset in enumerate(ETH_UCY)]
    rows += [row("part", dataset, 0, k="1") for dataset in list(ETH_UCY)[1:]]
    rows += [Row("primaries", (d,), {"ade": 1}, {"ade": "m"}, {}) for d in ETH_UCY]
    ade, _, both = methods_by_datasets(
        [*rows, Row("part", ("eth",), {}, {}, {}), row("av2", "val", 1)]
    )
    assert ade.columns == ["method", "K", *ETH_UCY, "ETH/UCY avg", "trajnet_sdd (px)"]
    assert ade.rows == [
        ["whole", "20", 0, 1, 2, 3, 4, 2, 30],
        ["part", "1", None, 0, 0, 0, 0, None, None],
    ]
    assert list(ade.better) == ade.columns[2:]
    assert (both.title, both.better) == ("ADE/FDE (m)", ade.better)
    assert (both.rows[0][-2], both.rows[1][2]) == (Several(parts=[2, 4]), None)


def test_no_best_is_marked_across_other_scenes_or_beside_a_copy():
    rows = [row("all", dataset, 1) for dataset in ETH_UCY]
    rows += [row("crowded", d, 0.5, truth="" if d == "univ" else "2") for d in ETH_UCY]
    table = methods_by_datasets(rows)[0]
    assert (table.better, table.rows[1][0]) == ({"univ": "lower"}, "crowded (other scenes)")
    table = methods_by_datasets([*rows, row("copy", "univ", 0, ineligible="a copy")])[0]
    assert (table.better, table.rows[2][0]) == ({}, "copy (saw the truth)")


def test_the_spread_of_the_average_is_taken_seed_by_seed():
    """The seeds that are best on eth are worst on hotel, so the average does not move."""
    seeds = {"eth": {"0": 1, "1": 2, "2": 3}, "hotel": {"0": 3, "1": 2, "2": 1}}
    steady = dict.fromkeys("012", 2)
    rows = [row("mine", d, 2, by_seed={"min_ade": seeds.get(d, steady)}) for d in ETH_UCY]
    ade, _, both = methods_by_datasets(rows)
    assert (ade.rows[0][2], ade.rows[0][-1]) == (Spread(mean=2, sd=1), Spread(mean=2, sd=0))
    assert both.rows[0][2] == Several(parts=[Spread(mean=2, sd=1), 4])
