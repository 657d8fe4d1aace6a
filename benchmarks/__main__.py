"""python -m benchmarks [--quick] [PART...]"""

import argparse
from importlib import import_module

from benchmarks.measure import print_table

PARTS = ("replicates", "workflow", "scaling", "estimator", "estimator_calls")

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
parser.add_argument("--quick", action="store_true", help="small inputs, to see that it all runs")
arguments = parser.parse_args()
if unknown := set(arguments.parts) - set(PARTS):
    parser.error(f"unknown part {unknown.pop()!r}; choose from {', '.join(PARTS)}")
for part in arguments.parts or PARTS:
    print(f"\n### {part.capitalize()}\n")
    print_table(import_module(f"benchmarks.{part}").rows(arguments.quick))
