"""Full-Stokes light curves and dynamic spectra at a position, from the files themselves."""
