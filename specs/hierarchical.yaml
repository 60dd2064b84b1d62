# The Gibbs sampler for groups whose means share a normal law. It carries two reals, so its burn-in is simulated.
name: Hierarchical normal model
params:
  y: [2.1, -0.4, 1.3, 3.8, 0.2, 1.7]   # made-up group means
  v: [1, 2, 1, 3, 2, 1]                # and their known variances
  J: len(y)
chain:
  kind: draws
  reals: {mu: [-inf, inf], tau2: [0, inf]}   # a flat prior on mu, and inv_gamma(2, 2) on tau2
  step:
    - w[j] = 1/(1/v[j] + 1/tau2) for j in range(J)
    - theta[j] ~ normal(w[j]*(y[j]/v[j] + mu/tau2), sqrt(w[j])) for j in range(J)
    - mu ~ normal(sum(theta)/J, sqrt(tau2/J))
    - tau2 ~ inv_gamma(2 + J/2, 2 + sum((t - mu)^2 for t in theta)/2)
start: [10, 1]
observe: {mu: mu}
expect:
  # The mean is by quadrature over tau2.
  observe.mu.mean: {equals: 1.4227, rel: 0.01}
