"""Arrays in, scores out. No pandas, no protobuf, no I/O."""
