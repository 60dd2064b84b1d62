"""Measure mcbound beside its baselines, as whole processes, and print Markdown tables.

Exits with 1 if a process fails or an answer is wrong. A missed target is only marked: timings vary.
"""

import argparse
import compileall
import inspect
import json
import math
import os
import platform
import sys
import tempfile
from dataclasses import dataclass
from importlib.metadata import version
from operator import mul
from pathlib import Path
from statistics import fmean

import inputs
from measure import ROOT, Failure, baseline, bound, capped, mcbound, measure, peers_python

IMPORT = [sys.executable, "-c", "import scipy.sparse.linalg"]

SPEED = ("work", "mcbound", "baseline", "its cost", "ratio", "target", "answers")
SCALE = ("work", "mcbound", "target", "answers")
NETWORKS = ("whole report", "mcbound", "target", "widths of the proved means and mixing times")
SAMPLERS = ("whole report", "mcbound", "target", "steps to 0.01")
LIMITS = ("whole default report, capped at 300 s of CPU and 6 GB", "CPU time and memory", "outcome")
ACCURACY = ("question", "reference", "mcbound", "PyDTMC", "deeptime", "mcbound's answer")


@dataclass
class Bench:
    """One method a row. Each yields (its table's header, its cells), and the last cell is its verdict."""

    folder: Path
    quick: bool
    repeats: int

    def size(self, full, reduced):
        return reduced if self.quick else full

    def torus(self):
        side = self.size(120, 40)
        yield self._geodesics(f"a {side} x {side} torus", inputs.torus(side))

    def regular(self):
        n = self.size(20_000, 2000)
        yield self._geodesics(f"a random 4-regular graph of {n:,} nodes", inputs.regular(n))

    def square(self):
        side = self.size(400, 100)
        ours, theirs = bound(inputs.square(self.folder, side), "spectrum"), baseline("shift_invert", side)
        yield self._race(f"gap, {side} x {side} Metropolis", ours, "SciPy shift-invert", theirs, 0.27, gap)

    def line(self):
        n = self.size(10**6, 10**5)
        ours = bound(inputs.line(self.folder, n), "spectrum,paths")
        theirs = baseline("bisection", n, inputs.UP, inputs.DOWN)
        work = f"gap, eta, K and kappa, {n:,} states on a line"
        yield self._race(work, ours, "SciPy bisection, gap only", theirs, 0.8, gap_with_constants)

    def hypercube(self):
        d = self.size(18, 12)
        ours, theirs = bound(inputs.hypercube(self.folder, d), "spectrum"), baseline("deflation", d)
        yield self._race(f"gap, hypercube of dimension {d}", ours, "SciPy deflated Lanczos", theirs, 1.2, gap)

    def mixing(self):
        n = self.size(2000, 500)
        ours = bound(inputs.line(self.folder, n, epsilon=[0.25]), "distance")
        theirs = baseline("squaring", n, inputs.UP, inputs.DOWN)
        yield self._race(f"worst-start mixing time, {n:,} states", ours, "NumPy squaring", theirs, 0.25, mixing)

    def tandem(self):
        ours = bound(inputs.networks(self.folder)["tandem queue"][0], "proof,observe,distance")
        work, theirs = "means and mixing times, a tandem queue", baseline("truncation")
        yield self._race(work, ours, "SciPy truncation, unproved", theirs, 1, lambda r: r["mixing"][1]["truth"])

    def logistic(self):
        steps, (data, spec) = self.size(10**6, 10**5), inputs.logistic_sampler(self.folder)
        ours, theirs = mcbound("sample", spec, "--steps", steps, "--thin", 100), baseline("logistic_loop", data, steps)
        work = f"{steps:,} Metropolis steps, a logistic regression"
        yield self._runs(work, ours, "NumPy loop", theirs, 0.8, lambda row: row[0])

    def ising_updates(self):
        side, steps = 32, self.size(2 * 10**8, 10**7)
        ours = mcbound("sample", inputs.ising_sampler(self.folder, side, 0.2), "--steps", steps, "--thin", steps // 200)
        theirs = baseline("ising_loop", side, 0.2, steps, steps // 200)
        work = f"{steps:,} Gibbs updates, a {side} x {side} Ising torus"
        yield self._runs(work, ours, "numba loop", theirs, 2, lambda s: fmean(map(mul, s, s[side:] + s[:side])))

    def report(self):
        ours = mcbound("bound", ROOT / "specs" / "birth-death.yaml")
        yield self._race("whole report, specs/birth-death.yaml", ours, "import of scipy.sparse.linalg", IMPORT, 2.5)

    def help(self):
        yield self._race("`mcbound --help`", mcbound("--help"), "import of scipy.sparse.linalg", IMPORT, 1)

    def scale_line(self):
        for n in self.size((10**6, 10**7), (10**4, 10**5)):
            run = measure(bound(inputs.line(self.folder, n), "spectrum,paths"))
            verdict = agreement(gap_with_constants(run.report), inputs.line_gap(n))
            yield scale_row(f"gap, eta, K and kappa, {n:,} states on a line", run, verdict)

    def scale_square(self):
        for side in self.size((316, 1000), (32, 100)):
            run = measure(bound(inputs.square(self.folder, side), "spectrum,paths"))
            verdict = "WRONG" if gap_with_constants(run.report) is None else "right: gap above its bounds"
            yield scale_row(f"gap, eta, K and kappa, {side} x {side} Metropolis", run, verdict)

    def scale_ising(self):
        for n in self.size((17, 20), (10, 13)):
            run = measure(bound(inputs.spec(self.folder, "ising", inputs.ising_chain(n, 0.3)), "spectrum"))
            yield scale_row(f"gap, Ising ring of {n} spins", run, agreement(gap(run.report), inputs.ising_gap(n, 0.3)))

    def batch(self):
        count = self.size(500, 25)
        run = measure([*bound(inputs.batch(self.folder, count)), "--jobs", 2])
        gaps = [json.loads(line)["gap"] for line in run.output.splitlines()]
        proved = sum(0 < gap["lower"] <= float(gap["upper"]) < math.inf for gap in gaps)
        verdict = f"{'right' if proved == count else 'WRONG'}: {proved} gaps enclosed"
        yield scale_row(f"whole reports, {count} small specs, `--jobs 2`", run, verdict)

    def networks(self):
        for name, (spec, unbounded) in list(inputs.networks(self.folder).items())[self.size(0, -2) :]:
            run, seconds = measure(bound(spec)), 30 if unbounded == 3 else 10
            means = max(row["upper"] / row["lower"] - 1 for row in run.report["observe"].values())
            times = max(row["bound"] / row["lower"] - 1 for row in run.report["mixing"])
            goal = f"{seconds} s, 1 GB: {'met' if run.seconds <= seconds and run.megabytes <= 1000 else 'missed'}"
            verdict = f"{'right' if means < 1e-4 and times < 0.05 else 'WRONG'}: {means:.0e} and {times:.0e}"
            yield NETWORKS, (name, cost(run), goal, verdict)

    def samplers(self):
        specs = inputs.listed(self.folder, "samplers.yaml")
        specs["logistic regression, 200 x 5"] = inputs.logistic_sampler(self.folder)[1]
        specs["variable selection, 40 predictors"] = ROOT / "specs" / "variable-selection.yaml"
        for name, spec in list(specs.items())[self.size(slice(None), slice(5, 6))]:
            yield burn_in_row(name, measure(bound(spec)), 30)

    def draws(self):
        for name, spec in list(inputs.listed(self.folder, "draws.yaml").items())[: self.size(None, 2)]:
            yield burn_in_row(name.removesuffix(" (exact)"), measure(bound(spec)), 3 if "(exact)" in name else 20)

    def scale_coupling(self):
        for side in self.size((32, 100), (10, 32)):
            run = measure(bound(inputs.ising_sampler(self.folder, side, 0.2), "proof"))
            verdict = agreement(run.report["gap"]["lower"], (1 - 2 * math.tanh(0.4)) / side**2)
            goal = f"20 s: {'met' if run.seconds <= 20 else 'missed'}"
            yield SCALE, (f"path coupling, {side} x {side} Ising torus", cost(run), goal, verdict)

    def limits(self):
        for work, chain in inputs.demanding(self.size(1, 0.3)).items():
            run = measure(capped(bound(inputs.spec(self.folder, "demanding", chain))))
            skipped = sum("--effort" in note or "out of reach" in note for note in run.report["notes"])
            verdict = (
                f"{'the gap is given' if gap(run.report) else 'no gap'}, {skipped} part{'s' * (skipped != 1)} skipped"
            )
            yield LIMITS, (work, f"{run.cpu_seconds:.0f} s, {run.megabytes:,.0f} MB", verdict)

    def peers_drift(self):
        n = self.size(1000, 300)
        yield self._ask(f"gap, {n:,} states with a drift", gap, inputs.line(self.folder, n), inputs.line_rates(n))

    def peers_well(self):
        yield self._ask("gap, double well of 101 states", gap, *inputs.double_well(self.folder))

    def peers_mixing(self):
        n = self.size(2000, 200)
        spec = inputs.line(self.folder, n, start=n - 1, epsilon=[0.25])
        yield self._ask(f"mixing time from the top of {n:,} states", mixing, spec, inputs.line_rates(n))

    def _geodesics(self, graph, edges):
        file, spec = inputs.edge_list(self.folder, edges)
        theirs = baseline("betweenness", file, python=peers_python())
        work = f"eta, K and kappa by geodesics, {graph}"
        return self._race(work, bound(spec, "paths"), "igraph, eta only", theirs, 0.46, eta)

    def _race(self, work, ours, name, theirs, target, answer=None):
        ours, theirs = measure(ours, self.repeats), measure(theirs, self.repeats)
        ratio = ours.seconds / theirs.seconds
        goal = f"{target}: {'met' if ratio <= target else 'missed'}"
        verdict = agreement(answer(ours.report), float(theirs.output)) if answer else "none to compare"
        return SPEED, (work, cost(ours), name, cost(theirs), f"{ratio:.2f}", goal, verdict)

    def _runs(self, work, ours, name, theirs, target, statistic):
        """A race of two random runs, whose means of a statistic should agree to a few standard errors."""
        ours, theirs = measure(ours, self.repeats), measure(theirs, self.repeats)
        mean = fmean(statistic(list(map(float, line.split(",")))) for line in ours.output.splitlines()[2:])
        ratio, other = ours.seconds / theirs.seconds, float(theirs.output)
        goal = f"{target}: {'met' if ratio <= target else 'missed'}"
        verdict = f"{'agree' if abs(mean - other) < 0.03 else 'WRONG'}: means {mean:.3f} and {other:.3f}"
        return SPEED, (work, cost(ours), name, cost(theirs), f"{ratio:.2f}", goal, verdict)

    def _ask(self, question, answer, spec, rates):
        arguments, python = (answer.__name__, inputs.rates_file(self.folder, rates)), peers_python()
        reference = float(measure(baseline("reference", *arguments, python=python)).output)
        ours = answer(measure(bound(spec, "spectrum,distance" if answer is mixing else "spectrum")).report)
        peers = (
            measure(baseline("peers", peer, *arguments, python=python)).output.strip()
            for peer in ("PyDTMC", "deeptime")
        )
        return ACCURACY, (question, *map(figure, (reference, ours, *peers)), agreement(ours, reference))


ROWS = {name.replace("_", "-"): row for name, row in vars(Bench).items() if inspect.isgeneratorfunction(row)}


def gap(report):
    return report["gap"]["truth"]


def mixing(report):
    return report["mixing"][0]["truth"]


def eta(report):
    return report["bounds"]["eta"]["constant"] if path_gaps(report) else None


def path_gaps(report):
    """The gaps that eta, K and kappa give, or None if one is missing."""
    bounds = [report["bounds"][name] for name in ("eta", "K", "kappa")]
    return [bound["gap"] for bound in bounds] if all(bounds) else None


def gap_with_constants(report):
    """The gap, provided that all three constants came too, and respect it."""
    lower = path_gaps(report)
    return gap(report) if lower and gap(report) and max(lower) <= gap(report) else None


def agreement(ours, theirs):
    if ours is not None and math.isclose(ours, theirs, rel_tol=1e-6):
        return f"agree: {figure(ours)}"
    return f"WRONG: {ours}, not {theirs}"


def figure(value):
    return "none" if str(value) == "None" else f"{float(value):.7g}"


def cost(run):
    return f"{run.seconds:.2f} s, {run.megabytes:,.0f} MB"


def burn_in_row(name, run, seconds):
    """The proved, true and simulated burn-ins must not contradict one another."""
    row = run.report["mixing"][1]
    low, high = (row["simulated"] or {}).values() or (None, None)
    uppers = [end for end in (row["bound"], high) if end is not None]
    shown = {"proved": row["bound"], "true": row["truth"], "simulated": high and f"{low} to {high}"}
    verdict = "right" if uppers and (row["truth"] or low or 0) <= min(uppers) else "WRONG"
    goal = f"{seconds} s, 1 GB: {'met' if run.seconds <= seconds and run.megabytes <= 1000 else 'missed'}"
    return SAMPLERS, (name, cost(run), goal, f"{verdict}: {', '.join(f'{k} {v}' for k, v in shown.items() if v)}")


def scale_row(work, run, verdict):
    met = run.seconds <= 60 and run.megabytes <= 4000
    return SCALE, (work, cost(run), f"60 s, 4 GB: {'met' if met else 'missed'}", verdict)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"default: all of {', '.join(ROWS)}")
    parser.add_argument("--quick", action="store_true", help="reduced sizes, to see that the rows work")
    parser.add_argument("--repeats", type=int, default=2, help="a race keeps each side's fastest run (default: 2)")
    options = parser.parse_args()
    if unknown := [name for name in options.rows if name not in ROWS]:
        parser.error(f"no row {unknown[0]}; choose from {', '.join(ROWS)}")

    # An installed package has its bytecode, as the baselines' libraries do. A checkout may be barred from writing it.
    compileall.compile_dir(ROOT / "mcbound", quiet=1)
    libraries = ", ".join(f"{name} {version(name)}" for name in ("mcbound", "numpy", "scipy", "numba"))
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, {libraries}")
    failed, shown = False, None
    for name in options.rows or ROWS:
        with tempfile.TemporaryDirectory() as folder:
            try:
                for header, cells in ROWS[name](Bench(Path(folder), options.quick, options.repeats)):
                    if header != shown:
                        print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
                    print(f"| {' | '.join(cells)} |", flush=True)
                    failed, shown = failed or cells[-1].startswith("WRONG"), header
            except Failure as failure:
                print(f"{name}: {failure}", file=sys.stderr)
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
