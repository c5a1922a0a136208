"""`make bench`. Each row measures both of its sides in one run; see docs/benchmarks.md."""
