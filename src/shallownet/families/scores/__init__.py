"""Models of many correlated inputs, such as spectra, through a few scores that sum them up."""
