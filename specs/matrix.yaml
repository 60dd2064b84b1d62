# A transition matrix with labelled states: three kinds of weather.
name: Transition matrix of the weather
chain:
  kind: matrix
  labels: [rain, sun, snow]
  rows:  # or `file: P.csv`
    - [1/2, 1/4, 1/4]
    - [1/2, 0, 1/2]
    - [1/4, 1/4, 1/2]
start: sun
observe: {sunny: x == 1}  # x is the row, from 0
expect:
  # The eigenvalues are 1, 1/4 and -1/4.
  gap.truth: {equals: 3/4}
  beta.truth: {equals: 1/4}
  observe.sunny.mean: {equals: 1/5}
