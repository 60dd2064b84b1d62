"""Finding the modes of a target on an infinite lattice."""

from references.lattices import PLANE, chain_of, metropolis

from mcbound.truncations.attractors import attractors


def test_a_second_mode_between_the_probes_is_found():
    chain = chain_of(metropolis("log(exp(-(i^2 + j^2)/4) + exp(-((i - 17)^2 + (j + 40.4)^2)/4)/3)", PLANE))
    assert attractors(chain.space, chain.target, chain.moves).tolist() == [[0, 0], [17, -40]]
