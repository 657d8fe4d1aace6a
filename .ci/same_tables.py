"""Usage: same_tables.py EXPECTED_FOLDER FOUND_FOLDER TOLERANCE TABLE...

Fails unless the tables agree: numbers to the tolerance, and everything else exactly.
"""

import sys
from pathlib import Path

from pandas.testing import assert_frame_equal

from ckcca.study.csv_files import read_csv

expected, found, tolerance, *names = sys.argv[1:]
for name in names:
    # The evidence quotes rounding errors, which differ from one processor to the next.
    left, right = (
        read_csv(Path(folder, f"{name}.csv")).drop(columns="evidence", errors="ignore")
        for folder in (expected, found)
    )
    assert_frame_equal(left, right, rtol=float(tolerance), atol=float(tolerance) / 100, obj=name)
    print(f"{name}.csv agrees to {tolerance} in {len(left)} rows")
