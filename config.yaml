# The default study. docs/config.md lists every key. Numbers may be written 1e6, 1_000_000 or 1/3.
seed: 1
replicates: 20
m: {min: 1e3, max: 1e15, per_decade: 1}  # or a list
theta: [0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4]  # epsilon = m^-theta; the paper needs theta < 1/3
components: 4  # subspace distances at each spectral gap up to this dimension
filter: tikhonov  # or iterated_tikhonov, or your_file.py:your_function

# A scenario may override m, theta, replicates, components, epsilon_scale and filter.
scenarios:
  # Infinite rank, with smoothness r = (beta - 1/2)/alpha, on a lattice of 97 points.
  rough: {family: shift, beta: 1.5, alpha: 4, scale: 3, points: 97}  # r = 1/4
  medium: {family: shift, beta: 2.5, alpha: 4, scale: 3, points: 97}  # r = 1/2
  smooth: {family: shift, beta: 8.5, alpha: 4, scale: 10, points: 97}  # r = 2
  # A repeated top singular value and a second block, not aligned with the kernel.
  cells: {family: cells, jitters: 1, alpha: 4, scale: 3, points: 96}
  # X and Y are independent given Z, so V = 0.
  confounded: {family: shift, beta: 1.5, alpha: 4, scale: 3, points: 97, confounded: 1}
  # Without `points`, the law is continuous and its samples are streamed.
  circle: {family: shift, beta: 2.5, alpha: 4, scale: 3, m: {min: 1e3, max: 1e7, per_decade: 2}}
  gaussian:
    {family: gaussian, rho_xy: 0.7, rho_xz: 0.5, rho_yz: 0.5, gamma: 0.5, m: {min: 1e3, max: 1e6, per_decade: 2}}

# The rate regression: a row of rates.csv that breaks one of these fails the run.
expect:
  - {scenario: [rough, medium], theta: [0.05, 0.1, 0.15, 0.2], verdict_printed: tight}
  - {scenario: smooth, theta: 0.1, verdict_printed: violated, verdict_corrected: tight}
  - {scenario: smooth, theta: 0.1, exponent: 0.1, tolerance: 0.01}
