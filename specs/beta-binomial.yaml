# The Gibbs sampler for a binomial count x and its chance p, under a uniform prior. p is integrated out exactly.
name: Beta-binomial Gibbs sampler
params: {n: 100}
chain:
  kind: draws
  integers: {x: [0, n]}
  step:
    - p ~ beta(1 + x, 1 + n - x)
    - x ~ binomial(n, p)
start: n
expect:
  # The mean of x moves toward n/2 by the factor n/(n + 2).
  gap.lower: {equals: 2/(n + 2), rel: 0.001}
