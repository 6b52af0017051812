"""The analysis of a designed experiment: main effects, interactions and squares."""
