"""The tables of first passage to a set, and of absorption."""

import math

from mcbound.report import table_cells
from mcbound.report.blocks import BLANK, Block, Paragraph, table
from mcbound.report.rounding import UP, label, show
from mcbound.report.table_cells import enclosed, state, truth
from mcbound.results import Enclosed, Report, State

_MOST_STARTS, _MOST_CLASSES = 20, 4


def first_passages(report: Report) -> list[Block]:
    """Returns a table for each set of `reach`."""
    blocks: list[Block] = []
    unit = table_cells.time_unit(report)
    for name, reach in report.reach.items():
        rows = [
            [f"Expected {unit}", *enclosed(reach.time, report)],
            ["Probability, ever", *enclosed(reach.probability, report)],
            *(
                [f"Probability by {unit.removesuffix('s')} {label(time)}", BLANK, truth(chance, report)]
                for time, chance in zip(reach.steps, reach.by, strict=False)
            ),
            *[["Decay rate", BLANK, truth(reach.decay, report)]] * (reach.decay is not None),
        ]
        blocks += table(f"First passage to {name} {table_cells.start(report)}".strip(), ["", "proved", "truth"], rows)
    if blocks and any(reach.decay is not None for reach in report.reach.values()):
        blocks.append(Paragraph("The probability of not having arrived finally falls at the decay rate."))
    return blocks


def absorption(report: Report) -> list[Block]:
    """Returns the table of where the chain ends up from each start, and when."""
    if (found := report.absorption) is None:
        return []
    starts, count = range(min(len(found.starts), _MOST_STARTS)), len(found.classes)
    likeliest = sorted(range(count), key=lambda c: -sum(found.probability[k][c].truth or 0 for k in starts))
    classes = sorted(likeliest[:_MOST_CLASSES]) if count > 1 else []
    chances = [[found.probability[k][c] for c in classes] for k in starts]
    rows = [
        [state(found.starts[k]), *enclosed(found.time[k], report), *(enclosed(p, report)[1] for p in chances[k])]
        for k in starts
    ]
    unit = table_cells.time_unit(report)
    header = ["start", f"proved {unit}", unit, *(f"ends in {_members(found.classes[c])}" for c in classes)]
    what = "a closed class, and the probability of each" if classes else _members(found.classes[0])
    blocks = table(f"Absorption: expected {unit} to {what}", header, rows)
    lines = _accuracy([chance for row in chances for chance in row])
    if len(starts) < len(found.starts) or count > _MOST_CLASSES:
        lines.append(f"The JSON report has {len(found.starts):,} starts and {count:,} class{'es' * (count > 1)}.")
    return blocks + [Paragraph(" ".join(lines))] * bool(blocks and lines)


def _members(states: list[State]) -> str:
    return state(states[0]) if len(states) == 1 else f"{{{table_cells.listing(list(map(state, states)), 2)}}}"


def _accuracy(chances: list[Enclosed]) -> list[str]:
    """An interval for each probability would not fit, so give the widest."""
    widths = [math.inf if p.lower is None or p.upper is None else p.upper - p.lower for p in chances]
    if not widths or max(widths) == math.inf:
        return []
    width = show(max(widths) * (1 + 1e-9), UP, 1)
    return [f"Each probability has proved ends, which the JSON report gives, at most {width} apart."]
