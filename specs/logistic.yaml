# A Bayesian logistic regression, sampled by random-walk Metropolis. Its burn-in is simulated.
name: Logistic regression
params:
  # Made-up data. For a file: X: {file: data.csv, columns: [x1, x2]} and y: {file: data.csv, column: y}.
  X: "[[(7*i % 13 - 6)/4, (5*i % 11 - 5)/3] for i in range(40)]"
  y: "[X[i][0] - X[i][1]/2 + (3*i % 7 - 3)/2 > 0 for i in range(40)]"
  scale: 0.6
chain:
  kind: metropolis
  reals: {a: [-inf, inf], b: {size: 2, range: [-inf, inf]}}
  log_target: >
    sum(y[i]*(a + dot(X[i], b)) - log(1 + exp(a + dot(X[i], b))) for i in range(len(y)))
    - (a^2 + dot(b, b))/50
  proposal: {normal: scale}
start: [0, 0, 0]
observe: {slope: "b[0]"}
expect:
  # The mean is by quadrature.
  observe.slope.mean: {equals: 1.7888, rel: 0.02}
