- id: mcbound
  name: mcbound check
  description: Hold Markov chain specs to their expect blocks, and to a baseline.
  entry: mcbound check
  language: python
  files: (^|/)specs/.*\.ya?ml$
  # One process, so that --update never races with itself; it runs the specs in parallel anyway.
  require_serial: true
