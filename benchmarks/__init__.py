"""Speed beside what a user would write instead. See docs/performance.md."""
