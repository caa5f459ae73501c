"""Events, entities and histories. Each is checked when it is made, since kernels check nothing."""
