# Steps of draws, by name. Each is a spec. Those marked (exact) are linear or finite.
autoregression (exact):
  chain: {kind: draws, reals: {x: [-inf, inf]}, step: ["x ~ normal(0.9*x, 1)"]}
  start: 10
beta-binomial, n = 100 (exact):
  chain: {kind: draws, integers: {x: [0, 100]}, step: ["p ~ beta(1 + x, 101 - x)", "x ~ binomial(100, p)"]}
  start: 100
Wright-Fisher, N = 200 (exact):
  chain: {kind: draws, integers: {x: [0, 200]}, step: ["x ~ binomial(200, 0.02 + 0.97*x/200)"]}
  start: 0
survivors plus arrivals:
  chain: {kind: draws, integers: {x: [0, inf]}, step: ["kept ~ binomial(x, 0.8)", "new ~ poisson(2)", "x = kept + new"]}
  start: 60
normal model:
  chain:
    kind: draws
    reals: {theta: [0, inf]}
    step: ["mu ~ normal(4, sqrt(theta/5))", "theta ~ inv_gamma(2, 5 + 2.5*(4 - mu)^2)"]
  start: 1000
AR-ARCH:
  chain: {kind: draws, reals: {x: [-inf, inf]}, step: ["x ~ normal(0.6*x, sqrt(1 + 0.1*x^2))"]}
  start: 20
sine autoregression:
  chain: {kind: draws, reals: {x: [-inf, inf]}, step: ["x ~ normal((x - sin(x))/2, 1)"]}
  start: 20
Langevin on two wells:
  chain: {kind: draws, reals: {x: [-inf, inf]}, step: ["x ~ normal(0.9*x + 0.2*tanh(2*x), sqrt(0.2))"]}
  start: 2
ten made-up failure rates:
  params: {s: [4, 2, 6, 11, 3, 17, 1, 2, 5, 20], t: [90, 16, 60, 120, 5, 30, 1, 1, 2, 10]}
  chain:
    kind: draws
    reals: {b: [0, inf], rate: {size: 10, range: [0, inf]}}
    step: ["rate[i] ~ gamma(1.8 + s[i], b + t[i]) for i in range(10)", "b ~ gamma(18, 1 + sum(rate))"]
  start: "[1 for k in range(11)]"
  observe: {scale: b}
probit by data augmentation, 200 x 3:
  params:
    X: "[[1, (7*i % 13 - 6)/4, (5*i % 11 - 5)/3] for i in range(200)]"
    y: "[X[i][1] - X[i][2]/2 + (3*i % 7 - 3)/2 > 0 for i in range(200)]"
    Xt: "[[row[j] for row in X] for j in range(3)]"
    Q: "[dot(Xt, column) for column in Xt]"
  chain:
    kind: draws
    reals: {b: {size: 3, range: [-inf, inf]}}
    step:
      - z[i] ~ normal(dot(X[i], b), 1) T[0 if y[i] else -inf, inf if y[i] else 0] for i in range(200)
      - b ~ multi_normal_prec(solve(Q, dot(Xt, z)), Q)
  start: [0, 0, 0]
  observe: {slope: "b[1]"}
