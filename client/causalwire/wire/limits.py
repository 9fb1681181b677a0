"""The sizes and intervals that clients and servers must agree on."""

CHUNK_BYTES = 2**20
# Headers and summaries are not chunked, and they hold every variable's name.
MAX_MESSAGE_BYTES = 64 * 2**20
# What a caller with gRPC's default settings can read.
MAX_UNARY_ANSWER_BYTES = 4 * 2**20

# A server hangs up on a client that pings more often than it allows.
KEEPALIVE_MS = 30_000
LEAST_PING_INTERVAL_MS = 10_000
