"""python -m benchmarks.speed [engines|files|flows|targets|growth]..."""

import sys

from benchmarks.speed import engines, files, flows, growth, targets

PARTS = {
    each.__name__.rpartition(".")[2]: each for each in (engines, files, flows, targets, growth)
}

for part in sys.argv[1:] or PARTS:
    PARTS[part].main()
