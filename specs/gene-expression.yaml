# A gene that switches on and off, and makes protein in bursts of any size while it is on.
name: Bursty gene expression
params: {on: 0.5, off: 1, bursts: 3, size: 4, decay: 0.2}
chain:
  kind: moves
  time: continuous
  integers: {gene: [0, 1], protein: [0, inf]}
  moves:
    - {to: {gene: 1}, rate: on * (1 - gene)}
    - {to: {gene: 0}, rate: off * gene}
    - for: {k: [1, inf]}                        # a geometric burst, of mean `size`
      to: {protein: protein + k}
      rate: gene * bursts * (1 - 1/size)^(k - 1) / size
    - {to: {protein: protein - 1}, rate: decay * protein}
start: [0, 0]
observe: {level: protein, high: protein > 60}
reach: {threshold: protein >= 50}
expect:
  observe.level.lower: {equals: on/(on + off) * bursts * size / decay, rel: 0.0001}
