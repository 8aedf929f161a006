"""Finding a rig's figures from how it moved. See docs/identification.md."""
