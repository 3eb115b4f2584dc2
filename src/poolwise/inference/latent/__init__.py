"""The latent Gaussian engine, which fits both smoothing and mixed regression. `fitter.py` is its front door."""
