# The level and power of conditional_independence_test. docs/calibration.md lists the keys.
seed: 1
audit: false
output: results-calibration

calibration:
  m: [100, 400]
  replicates: 100
  levels: [0.05, 0.005]
  nulls: all  # or names, or your_file.py:your_function
  links: all
  tests: [ckcca, without_z]  # the second leaves Z in, and is the negative control
  # A rate that is beyond its bound by more than chance allows fails the run.
  expect:
    - {test: ckcca, kind: nulls, at_most: 0.1}
    - {test: without_z, law: linear, at_least: 0.9}
