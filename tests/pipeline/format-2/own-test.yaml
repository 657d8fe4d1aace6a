audit: false
calibration: {m: 100, replicates: 4, nulls: [faint, "mine.py:apart"], links: [], tests: "mine.py:pearson"}
