# Metropolis in a double well, whose gap is far below a float's rounding.
name: Metropolis in a double well
params: {h: 40}  # the height of the barrier
chain:
  kind: metropolis
  integers: {x: [-20, 20]}
  log_target: -h * ((x / 15)^2 - 1)^2
start: 15
observe:
  right: (x > 0) + (x == 0)/2
expect:
  observe.right.mean: {equals: 1/2}
  # No closed form: a 60-digit eigensolver gives 5.04545e-19 at h = 40.
  gap.truth: {min: 5.0454e-19 if h == 40 else 0, max: 5.0455e-19 if h == 40 else 1}
