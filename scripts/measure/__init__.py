"""The figures in docs/accuracy.md and docs/performance.md."""
