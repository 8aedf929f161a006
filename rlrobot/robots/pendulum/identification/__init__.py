"""Finding a rig's parameters from how it moved. See docs/identification.md."""
