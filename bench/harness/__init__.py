"""What the benchmarks share: servers, texts, vectors and load."""
