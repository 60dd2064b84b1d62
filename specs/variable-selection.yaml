# Which of p correlated predictors belong in a linear regression? g[j] is 1 if predictor j is in.
# The noise has variance 1. The coefficients have independent N(0, v) priors, and are integrated out.
name: Variable selection
params:
  p: 40
  n: 100
  v: 1
  prior: 0.1                                                       # the chance that a predictor is in
  XX: "[[n * 0.7^abs(i - j) for j in range(p)] for i in range(p)]"  # X'X and X'y, made up
  Xy: "[0.5*XX[j][2] - 0.35*XX[j][7] for j in range(p)]"
chain:
  kind: gibbs
  integers: {g: {size: p, range: [0, 1]}}
  log_target: >
    sum(g) * log(prior/(1 - prior))
    - logdet([[(i == j) + v*g[i]*g[j]*XX[i][j] for j in range(p)] for i in range(p)])/2
    + v/2 * dot([g[j]*Xy[j] for j in range(p)],
                solve([[(i == j) + v*g[i]*g[j]*XX[i][j] for j in range(p)] for i in range(p)],
                      [g[j]*Xy[j] for j in range(p)]))
start: "[0 for j in range(p)]"
observe: {size: sum(g), third: "g[2]", eighth: "g[7]"}
expect:
  # Summing over the models with up to five predictors gives these, at the params above.
  observe.size.mean: {equals: 2.25, rel: 0.05}
  observe.third.mean: {equals: 0.99, rel: 0.05}
