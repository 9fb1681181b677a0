"""gRPC, workers, metrics and logs. No statistics."""
