"""Apache Spark: an engine for any experiment, and a pipeline for ratings beyond one machine."""
