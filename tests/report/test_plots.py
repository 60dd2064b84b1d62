from dataclasses import replace

import numpy as np
import pytest
from report.handmade import awkward, double_well, queue

from mcbound.report.plots import report_figure, save, sweep_figure
from mcbound.results import Detail, Report

pytestmark = pytest.mark.filterwarnings("error")


def drawn(axes):
    return {line.get_label(): line.get_ydata().tolist() for line in axes.lines if len(line.get_ydata()) > 1}


def test_a_report_has_distance_truncations_and_congestion():
    distance, truncations, congestion, law = report_figure([queue()]).axes
    assert drawn(distance)["proved bound"] == [0.2034781, 0.015476]
    assert drawn(distance)["truth (estimated)"] == [0.203478, 0.015475]
    assert drawn(truncations)["truncations"] == [0.0299464, 0.010339]
    assert truncations.patches[0].get_y() == 0.01010205
    assert law.lines[0].get_ydata()[:2] == pytest.approx([1 / 3, 2 / 9])
    assert congestion.lines[0].get_ydata().max() == pytest.approx(10)


@pytest.mark.parametrize("names", [("x",), ("i", "j"), ("a", "b", "c")])
def test_thinning_keeps_the_most_congested_edge(names):
    rng = np.random.default_rng(0)
    states = np.arange(50_000)
    load = rng.random(len(states))
    load[12345] = 7
    detail = Detail(names, rng.random((len(states), len(names))), None, -states, None, (states, states[::-1]), load)
    axes = report_figure([replace(queue(), detail=detail)]).axes[2]
    shown = axes.collections[0].get_array() if len(names) == 2 else axes.lines[0].get_ydata()
    assert shown.max() == 7
    assert len(shown) < len(states)


def test_a_sweep_has_the_gap_and_a_curve_for_each_point():
    reports = [replace(queue(), params={"b": b}, gap=replace(queue().gap, truth=b / 2)) for b in (0.5, 0.3)]
    gap, *_, cutoff = sweep_figure(reports, ["b"])[0].axes
    assert gap.lines[0].get_xydata().tolist() == [[0.3, 0.15], [0.5, 0.25]]
    assert cutoff.get_legend_handles_labels()[1] == ["b = 0.5", "b = 0.3"]
    assert len(drawn(cutoff)) == 2


@pytest.mark.parametrize(("suffix", "magic"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_files_are_the_same_every_time(tmp_path, suffix, magic):
    paths = [tmp_path / f"{name}.{suffix}" for name in "ab"]
    for path in paths:
        save(report_figure([Report("empty.yaml", r"$\bad$", {}, queue().chain)]), path)
    assert paths[0].read_bytes().startswith(magic)
    assert paths[0].read_bytes() == paths[1].read_bytes()


def test_extreme_numbers_and_odd_names_are_drawn(tmp_path):
    save(report_figure([double_well(), replace(awkward(), detail=None)]), tmp_path / "a.svg")
    assert "Double well" in (tmp_path / "a.svg").read_text()
