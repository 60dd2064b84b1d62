# Samplers whose states are too many to list, by name. Each is a spec.
Curie-Weiss, 200 spins:
  chain: {kind: gibbs, integers: {s: {size: 200, values: [-1, 1]}}, log_target: sum(s)^2/800}
  start: "[1 for k in range(200)]"
Ising ring, 1,000 spins:
  chain:
    kind: gibbs
    integers: {s: {size: 1000, values: [-1, 1]}}
    log_target: 0.3 * sum(s[k] * s[(k + 1) % 1000] for k in range(1000))
Ising torus, 32 x 32:
  params: {m: 32}
  chain:
    kind: gibbs
    integers: {s: {size: m^2, values: [-1, 1]}}
    log_target: 0.2 * sum(s[i*m + j] * (s[i*m + (j + 1) % m] + s[(i + 1) % m * m + j]) for i in range(m) for j in range(m))
hard-core gas, 20 x 20:
  params: {m: 20}
  chain:
    kind: gibbs
    integers: {s: {size: m^2, range: [0, 1]}}
    where: all(s[i*m + j] * (s[i*m + (j + 1) % m] + s[(i + 1) % m * m + j]) == 0 for i in range(m) for j in range(m))
    target: 0.2^sum(s)
hypercube of dimension 60:
  chain: {kind: metropolis, integers: {s: {size: 60, range: [0, 1]}}, target: 1}
Gibbs sweeps on 50 normal coordinates:
  chain:
    kind: gibbs
    scan: systematic
    reals: {x: {size: 50, range: [-inf, inf]}}
    log_target: -dot(x, x)/2 + 0.48 * sum(x[k] * x[k + 1] for k in range(49))
  start: "[10 for k in range(50)]"
Metropolis on 10 normal coordinates:
  chain: {kind: metropolis, reals: {x: {size: 10, range: [-inf, inf]}}, log_target: "-dot(x, x)/2", proposal: {normal: 0.75}}
  start: "[0 for k in range(10)]"
  observe: {square: "x[0]^2"}
