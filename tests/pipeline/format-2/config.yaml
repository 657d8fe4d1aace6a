replicates: 3
m: [1e3, 1e6]
theta: 0.2
components: 2
audit: false
scenarios:
  table: &table
    family: table
    kernel: {x: rbf, y: polynomial}
    probabilities: [[[6, 1], [2, 1], [1, 2]], [[1, 2], [5, 1], [1, 3]], [[2, 1], [1, 4], [2, 5]]]
    quantities: [hs, noise, subspace_x, operator, singular_value, hs_norm, function_y]
  shift: &shift {family: shift, beta: 2.5, points: 15}
  shift-circle: {family: shift, beta: 2.5, tolerance: 0.02, m: &few [300, 3000]}
  cells: {family: cells, points: 8, filter: iterated_tikhonov, epsilon_scale: 0.5}
  cells-circle: {family: cells, tolerance: 0.05, m: *few}
  gaussian: {family: gaussian, m: *few}
  gaussian-lattice: {family: gaussian, points: 12}
  density: {family: density, density: "mine.py:pdf", bounds: {x: [-1, 1], y: [-1, 1]}, points: 12}
  custom: {family: custom, class: "mine.py:Normal", m: *few}
  adaptive: {<<: *shift, methods: adaptive, quantities: hs, replicates: 20, m: [1e3, 1e4, 1e6]}
  oracle: {<<: *shift, methods: oracle, quantities: hs}
  estimator: {family: gaussian, methods: estimator, quantities: singular_value, m: 200}
  own-method: {<<: *table, methods: [schedule, "mine.py:shrunk"], quantities: [hs, "mine.py:largest"]}
  own-filter: {<<: *shift, filter: "mine.py:quadratic"}
  own-kernel: {<<: *table, kernel: "mine.py:cauchy", quantities: hs}
calibration: {m: 100, replicates: 6, nulls: faint, links: []}
