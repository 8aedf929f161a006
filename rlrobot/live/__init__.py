"""The live page: a run, shown in a browser as it happens. See docs/live.md."""
