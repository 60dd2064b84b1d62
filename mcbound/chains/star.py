"""A star: the centre 0 moves to leaf i with its weight, and each leaf moves only back."""

from dataclasses import replace

import numpy as np

from mcbound.chains.finite import States
from mcbound.chains.grid import MAX_STATES, require_room
from mcbound.chains.moves import too_likely
from mcbound.chains.table import Arcs, Table, by_construction, leftover
from mcbound.chains.values import Sites
from mcbound.formula.exact import Undecided, exact, sign
from mcbound.formula.expr import add
from mcbound.formula.points import Logs
from mcbound.job import Job
from mcbound.numerics.arrays import EPS
from mcbound.numerics.logspace import magnitude
from mcbound.spec.model import StarSpec

REVERSIBLE = by_construction("its graph is a tree")


def star_table(star: StarSpec, leaves: int, are_rates: bool, job: Job) -> Table:
    """The star on its first leaves. Where it has more, the caller knows the centre's exit."""
    require_room(leaves + 1, "states", MAX_STATES, job)
    states = States(("i",), np.arange(leaves + 1)[:, None])
    rows = np.arange(1, leaves + 1)
    sites = Sites(states, rows)
    out, back = sites.logs(star.weight), sites.logs(star.back)
    there, home = out.values > -np.inf, back.values > -np.inf
    parts = [
        (0 * rows[there], rows[there], out.values[there]),
        (rows[home], 0 * rows[home], back.values[home]),
    ]
    edges = Arcs.join(leaves + 1, parts, max(out.error, back.error)).merged()
    holding, error = leftover(edges)
    if not are_rates:
        staying = sites.values(replace(star.back, expr=1 - star.back.expr))
        if len(bad := np.flatnonzero(staying.hi < 0)):
            raise too_likely(sites.point(int(bad[0])), 1 - staying.mid[bad[0]], star.back)
        holding[1:] = np.where(staying.lo > 0, staying.mid, 0.0)
        total = float(edges.leaving[0])
        if total > 1 + error or (holding[0] == 0 and leaves == star.leaves and _passes_one(sites, star)):
            raise too_likely({"i": 0}, total, star.weight)
    table = Table(states, edges, holding, error, np.zeros(leaves + 1))
    if not (there.all() and home.all()):
        return table
    logs = np.concatenate([[0.0], out.values - back.values])
    return replace(
        table, weights=Logs(logs, out.error + back.error + EPS * magnitude(logs)), reversible=REVERSIBLE
    )


def _passes_one(sites: Sites, star: StarSpec) -> bool:
    try:
        return sign(exact(add(*sites.exact(star.weight.expr), -1))) > 0
    except Undecided:
        return False
