"""Finding plugins, and turning specs into components."""
