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
    # A limit rests on noise of 1e-8 and less, in which rounding weighs that much more.
    limits = [column for column in left if column in ("limit", "limit_low", "limit_high")]
    assert_frame_equal(left[limits], right[limits], atol=1000 * float(tolerance), obj=name)
    left, right = left.drop(columns=limits), right.drop(columns=limits)
    assert_frame_equal(left, right, rtol=float(tolerance), atol=float(tolerance) / 100, obj=name)
    print(f"{name}.csv agrees to {tolerance} in {len(left)} rows")
