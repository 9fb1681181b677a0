"""gRPC, workers, metrics and logs. No statistics."""

import os

# Read when gRPC is imported. It would log plain text, even a stranger's, for each failed handshake.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
