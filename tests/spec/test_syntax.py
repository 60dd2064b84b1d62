"""What newcomers type: each slip gets its own line, and a remedy that works."""

import re

import pytest

from mcbound.errors import InputError
from mcbound.spec.load import load_spec

QUEUE = """\
params:
  b: 0.3
  c: 0.2
chain:
  kind: birth-death
  states: [0, 20]
  up: c
  down: b
start: 0
"""
WALK = """\
chain:
  kind: moves
  integers: {y: [0, 5]}
  moves:
    - to: {y: y + 1}
      prob: 0.2
"""
SAMPLER = "chain:\n  kind: metropolis\n  reals: {x: [0, 1]}\n  target: 1\n  proposal: {normal: 1}\n"


def load(text):
    return load_spec("a.yaml", text=text)


def edited(text, number, line):
    lines = text.splitlines()
    lines[number - 1 : number] = [line]
    return "\n".join(lines) + "\n"


def refusal(text, number, line):
    with pytest.raises(InputError) as caught:
        load(edited(text, number, line))
    assert caught.value.location.line == number
    return caught.value.message


@pytest.mark.parametrize(
    ("text", "number", "line", "meant"),
    [
        (QUEUE, 2, "  b = 0.3", "b: 0.3"),
        (QUEUE, 3, "  c <- 0.2", "c: 0.2"),
        (QUEUE, 2, "  b 0.3", "b: 0.3"),
        (QUEUE, 4, "chain", "chain:"),
        (QUEUE, 6, "  states: [0, inf)", "states: [0, inf]"),
        (QUEUE, 6, "  states: [0, 20],", "states: [0, 20]"),
        (QUEUE, 7, "  up:c", "up: c"),
        (QUEUE, 7, "  up\uff1ac", "up: c"),
        (QUEUE, 7, "  up: x < 5 ? c : 0.1", "up: c if x < 5 else 0.1"),
        (QUEUE, 7, "  up: |x - 1|/99", "up: abs(x - 1)/99"),
        (QUEUE, 10, "name: Queue: first try", 'name: "Queue: first try"'),
        (QUEUE, 10, "name: 'Bob's queue'", 'name: "Bob\'s queue"'),
        (QUEUE, 10, "// the end", "# the end"),
        (QUEUE, 10, "observe: min(x, 3)", 'observe: {f: "min(x, 3)"}'),
        (QUEUE + "expect:\n", 11, "  gap: 0.0156", "gap.truth: {equals: 0.0156, rel: 0.004}"),
        (QUEUE + "expect:\n", 11, "  beta.bound: < 1", "beta.bound: {max: 1}"),
        (WALK, 3, "  integers: {y: [0, 5] z: [0, 1]}", "integers: {y: [0, 5], z: [0, 1]}"),
        (WALK, 5, "    - to: y + 1", "to: {y: y + 1}"),
        (WALK, 5, "    - to: y = y + 1", "to: {y: y + 1}"),
        (WALK, 5, "    -to: {y: y + 1}", "- to: {y: y + 1}"),
        (SAMPLER, 5, "  proposal: normal", "proposal: {normal: 1}"),
        (SAMPLER, 5, "  proposal: uniform", "proposal: {uniform: 1}"),
    ],
)
def test_the_message_gives_a_line_that_works(text, number, line, meant):
    assert f"write `{meant}`" in refusal(text, number, line)
    load(edited(text, number, re.match(r" *(- )?", line)[0] + meant))


@pytest.mark.parametrize(
    ("number", "line", "remedy"),
    [
        (2, "  b: 30%", "write 30% as 0.3"),
        (2, "  b: 0,3", "decimals take a point"),
        (2, "  b: 0.3, d: 1", "start a new line at `d:`"),
        (5, "  Kind: birth-death", "did you mean 'kind'"),
        (6, "  states: 0..20", "write a range as [0, 20]"),
        (6, "  states: 0:20", "write a range as [0, 20]"),
        (6, "  states: (0, 20)", "square brackets"),
        (6, "  states: [0, \u221e]", "write inf"),
        (7, "\u00a0\u00a0up: c", "no-break space"),
        (7, "  up:\u00a0c", "no-break space"),
        (7, "  up: c\u200b", "U+200B"),
        (7, "    up: c", "line it up with line 6 (2 spaces)"),
        (7, "  birth: c", "did you mean 'up'"),
        (7, "  up: \u201cc\u201d", "remove the quotes"),
        (7, "  up: c\u00b2", "write c^2"),
        (7, "  up: 10\u207b\u00b3", "write ^(-3)"),
        (7, "  up: bc", "b*c"),
        (7, "  up: 1/\u03c0", "did you mean `pi`"),
        (7, "  up: log2(1.1)", "write log(x)/log(2)"),
        (7, "  up: np.exp(-x)", "name alone"),
        (7, "  up: e^{-x}", "not LaTeX"),
        (7, "  up: c/min(x, 1,000)", "write 1000"),
        (10, "steps: 1 000", "no separators"),
        (10, "steps: [1,000, 10,000]", "write 1000"),
        (10, "steps: [1,500, 20]", "write 1500"),
        (10, "steps: '[2,000]'", "write 2000"),
        (10, "epsilon: [0,25, 0,1]", "write 0.25"),
        (10, "```", "delete the line"),
    ],
)
def test_the_message_names_the_remedy(number, line, remedy):
    assert remedy in refusal(QUEUE, number, line)


@pytest.mark.parametrize(
    ("written", "steps"),
    [
        ("[1,100,500]", (1, 100, 500)),
        ("[1, 000, 010]", (1, 0, 10)),
        ("[1,2, 30]", (1, 2, 30)),
        ("[1,200,\n 3,400]", (1, 200, 3, 400)),
    ],
)
def test_plain_lists_are_read_as_they_stand(written, steps):
    assert load(QUEUE + f"steps: {written}").steps == steps


def test_labels_are_not_numbers():
    assert load("chain: {kind: graph, edges: [[100,010], [010,001]]}").chain.labels == ("001", "010", "100")
