"""From a job to a graph: prepare, run an engine, select edges. No gRPC."""
