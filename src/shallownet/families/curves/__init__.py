"""Models of a curve for each run, which take the inputs and a position along the curve."""
