"""Models of implicit, LightFM and Cornac, each run by its own library."""
