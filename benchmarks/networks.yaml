# Queueing and reaction networks, by name. Each is a spec.
tandem queue:
  chain:
    kind: moves
    time: continuous
    integers: {a: [0, inf], b: [0, inf]}
    moves: [{to: {a: a + 1}, rate: 1}, {to: {a: a - 1, b: b + 1}, rate: 2}, {to: {b: b - 1}, rate: 1.5}]
  start: [0, 0]
  observe: {total: a + b, long: a + b > 10}
shortest of two queues:
  chain:
    kind: moves
    time: continuous
    integers: {a: [0, inf], b: [0, inf]}
    moves:
      - {to: {a: a + 1}, rate: 1.4 * ((a < b) + (a == b)/2)}
      - {to: {b: b + 1}, rate: 1.4 * ((b < a) + (a == b)/2)}
      - {to: {a: a - 1}, rate: 1}
      - {to: {b: b - 1}, rate: 1}
  start: [10, 0]
  observe: {total: a + b}
retrial queue:
  chain:
    kind: moves
    time: continuous
    integers: {busy: [0, 1], n: [0, inf]}
    moves:
      - {to: {busy: 1}, rate: 0.7 * (busy == 0)}
      - {to: {n: n + 1}, rate: 0.7 * busy}
      - {to: {busy: 0}, rate: busy}
      - {to: {busy: 1, n: n - 1}, rate: 0.5 * n * (busy == 0)}
  start: [0, 0]
  observe: {orbit: n}
Jackson network of three nodes:
  chain:
    kind: moves
    time: continuous
    integers: {a: [0, inf], b: [0, inf], c: [0, inf]}
    moves:
      - {to: {a: a + 1}, rate: 0.5}
      - {to: {a: a - 1, b: b + 1}, rate: 2}
      - {to: {b: b - 1, c: c + 1}, rate: 2.5}
      - {to: {c: c - 1, a: a + 1}, rate: 0.6}
      - {to: {c: c - 1}, rate: 1.8}
  start: [0, 0, 0]
  observe: {total: a + b + c}
mRNA and protein:
  chain:
    kind: moves
    time: continuous
    integers: {m: [0, inf], p: [0, inf]}
    moves:
      - {to: {m: m + 1}, rate: 2}
      - {to: {m: m - 1}, rate: m}
      - {to: {p: p + 1}, rate: 3*m}
      - {to: {p: p - 1}, rate: 0.2*p}
  start: [0, 0]
  observe: {protein: p, square: p^2}
toggle switch:
  chain:
    kind: moves
    time: continuous
    integers: {x: [0, inf], y: [0, inf]}
    moves:
      - {to: {x: x + 1}, rate: 20/(1 + (y/4)^2)}
      - {to: {y: y + 1}, rate: 20/(1 + (x/4)^2)}
      - {to: {x: x - 1}, rate: x}
      - {to: {y: y - 1}, rate: y}
  start: [20, 0]
  observe: {first: x}
geometric bursts:
  chain:
    kind: moves
    time: continuous
    integers: {n: [0, inf]}
    moves: [{for: {k: [1, inf]}, to: {n: n + k}, rate: 3 * (5/6)^k / 6}, {to: {n: n - 1}, rate: n}]
  start: 0
  observe: {count: n}
catastrophes:
  chain:
    kind: moves
    time: continuous
    integers: {n: [0, inf]}
    moves: [{to: {n: n + 1}, rate: 1}, {to: {n: 0}, rate: 0.1}]
  start: 0
  observe: {size: n}
overflow of a queue:
  chain: {kind: birth-death, time: continuous, up: 1, down: 2}
  start: 0
  observe: {length: x}
  reach: {full: x >= 30}
