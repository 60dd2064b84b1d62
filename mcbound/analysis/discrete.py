"""A chain on integers is finite, or becomes so once it is trimmed or restricted, or is countable."""

import math

from mcbound.analysis.finite import analyse_finite
from mcbound.job import Job
from mcbound.models.lattice import count_states
from mcbound.models.tabulate import tabulate
from mcbound.results import Report
from mcbound.spec.model import Spec, lattice_of


def analyse_discrete(spec: Spec, job: Job) -> Report:
    job.stage("the transitions")
    if count_states(lattice_of(spec)) < math.inf:
        return analyse_finite(spec, tabulate(spec, None, job), job)

    from mcbound.analysis.countable.report import analyse_countable
    from mcbound.models.countable.countable_chain import CountableChain
    from mcbound.truncations.placement import finite_table

    chain = CountableChain(spec)
    table = finite_table(chain, job)
    return analyse_countable(chain, job) if table is None else analyse_finite(chain.spec, table, job)
