import math
from dataclasses import replace

import numpy as np
import pytest
from report.handmade import awkward, double_well, queue, ruin, tandem

from mcbound.report.plots import report_figure, save, sweep_figure
from mcbound.results import Detail, Distance, Observable, Report

pytestmark = pytest.mark.filterwarnings("error")


def drawn(axes):
    return {line.get_label(): list(line.get_ydata()) for line in axes.lines if len(line.get_ydata()) > 1}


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


def test_marginals_means_over_time_and_first_passage_are_drawn():
    detail = Detail(("a", "b"), np.array([[0.0, 0], [0, 1], [1, 1]]), None, np.log([0.5, 0.3, 0.2]))
    *_, law, warm_up = report_figure([replace(tandem(), detail=detail)]).axes
    assert drawn(law) == {"a": pytest.approx([0.8, 0.2]), "b": pytest.approx([0.5, 0.5])}
    assert drawn(warm_up) == {"over time (estimated)": [-0.9, -1.2], "at stationarity": [-3, -3]}
    assert report_figure([ruin()]).axes[0].lines[0].get_xydata().tolist() == [[3, 0.125]]


def test_a_sweep_draws_or_names_every_point(tmp_path):
    means = [1e-9, 0.0, 5.0, -2.0, math.inf, None]
    reports = [replace(queue(), params={"b": b}, observe={"f": Observable(mean)}) for b, mean in enumerate(means)]
    figure, remarks = sweep_figure(reports, ["b"], ["observe.f.mean"], failed=["b = 6"])
    save(figure, tmp_path / "a.png")
    (axes,) = figure.axes
    assert axes.lines[0].get_ydata()[:4].tolist() == means[:4]
    assert axes.get_ylim()[0] < -2
    marks = {line.get_label(): list(line.get_xdata()) for line in axes.lines}
    assert (marks["infinite, or past 1e300"], marks["no value"]) == ([4], [5])
    assert remarks == ["No report at b = 6.", "No value for observe.f.mean at b = 5."]


def test_a_sweep_draws_every_distance_curve_even_of_one_point():
    reports = [replace(queue(), params={"b": b}) for b in range(12)]
    reports[0].distance, reports[1].distance = [Distance(0, truth=0.5)], []
    figure, remarks = sweep_figure(reports, ["b"])
    curves = [line for line in figure.axes[-1].lines if len(line.get_xdata())]
    assert (len(curves), curves[0].get_marker(), figure.axes[-1].get_xlim()[0]) == (11, "o", 0)
    assert remarks == ["No distance curve at b = 1."]
