"""What both the tests and the benchmarks need, so that neither imports the other."""
