"""Moves and their loops."""

import itertools

import pytest
from spec.reading import WALK, apply, load, moves

from mcbound.errors import InputError
from mcbound.formula.exact import Undefined


def test_loops_unroll_and_a_card_may_swap_with_itself():
    swap = '{for: {j: [0, 2], k: [j, 2]}, to: {"s[j]": "s[k]", "s[k]": "s[j]"}, prob: 1/6}'
    found = [apply(move, [0, 1, 2, 0])[:3] for move in load(moves(swap)).chain.moves]
    assert found == [[0, 1, 2], [1, 0, 2], [2, 1, 0], [0, 1, 2], [0, 2, 1], [0, 1, 2]]


def test_loops_over_values_and_guards():
    step = '{for: {d: {values: [-1, 1]}, k: [0, 2]}, to: {"s[k + d]": 2}, rate: 0 <= k + d < 3}'
    assert [move.to[0][0] for move in load(moves(step)).chain.moves] == ["s[0]", "s[1]", "s[1]", "s[2]"]


def test_an_index_may_depend_on_the_state():
    swap, clash = load(
        moves('{to: {"s[i]": "s[0]", "s[0]": "s[i]"}, prob: 1}', '{to: {"s[i]": 1, "s[0]": 2}, prob: 1}')
    ).chain.moves
    for *cards, i in itertools.product(range(3), repeat=4):
        swapped = list(cards)
        swapped[0], swapped[i] = cards[i], cards[0]
        assert apply(swap, [*cards, i]) == [*swapped, i]
    assert apply(clash, [0, 0, 0, 2]) == [2, 0, 1, 2]
    for i in (0, 3):
        with pytest.raises(Undefined):
            apply(clash, [0, 0, 0, i])


@pytest.mark.parametrize("loops", ["{k: [0, 10^30]}", "{j: [0, 400], k: [j, 400]}", "{j: [0, 999], k: [0, 999]}"])
def test_a_loop_is_counted_before_any_move_is_read(loops):
    with pytest.raises(InputError, match="repeat more than"):
        load(moves("{to: {i: unread}, prob: 1}", f"{{for: {loops}, to: {{i: unread}}, prob: 1}}"))


def test_turns_that_never_run_are_not_counted():
    inner = "sum(1 for j in range(1000))"
    params = (
        f"  a: sum({inner} for i in range(1000) if i < 2)\n  b: sum({inner} if i < 3 else 0 for i in range(1000))\n"
    )
    assert load(f"params:\n{params}" + WALK).params == {"a": 2000, "b": 3000}
