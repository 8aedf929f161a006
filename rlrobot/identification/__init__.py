"""Fitting named parameters of any dynamics to logs. See docs/identification.md."""
