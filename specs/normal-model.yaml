# The Gibbs sampler for the mean mu and the variance theta of normal data, with its burn-in proved.
# The prior is flat in mu and 1/sqrt(theta). mu is drawn afresh in each step, so it need not be declared.
name: Normal model
params: {m: 5, ybar: 4, s2: 10}   # the count of data, their mean, and their sum of squares about it
chain:
  kind: draws
  reals: {theta: [0, inf]}
  step:
    - mu ~ normal(ybar, sqrt(theta/m))
    - theta ~ inv_gamma((m - 1)/2, (s2 + m*(ybar - mu)^2)/2)
start: 1000
observe: {precision: 1/theta}
expect:
  # The posterior of theta is inv_gamma((m - 2)/2, s2/2).
  observe.precision.mean: {equals: (m - 2)/s2, rel: 0.001}
  mixing.1.bound: {max: 17}
