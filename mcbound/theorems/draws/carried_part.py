"""A lemma: the coordinates that a step reads decide the distance of the whole state, one step later.

The state after a step is a random function of the carried coordinates before it, and the same function makes pi of
their stationary law. A random function brings no two laws further apart. So TV(k) is at most their distance at k - 1.
"""

from dataclasses import replace

from mcbound.theorems.envelope import Curve

STATEMENT = "That bounds the coordinates that a step reads. The whole state is within the same distance one step later."


def one_step_later(curve: Curve) -> Curve:
    """Return the bound on the whole state, for a chain in discrete time that is not lazy."""
    argument = replace(curve.argument, theorem=f"{curve.argument.theorem} {STATEMENT}")
    return Curve(argument, lambda time: curve.bound_at(time - 1) if time >= 1 else 1.0)
