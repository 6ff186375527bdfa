"""Every Prometheus series. No label holds content or an organisation's name. Safe from any thread."""

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

disable_created_metrics()  # type: ignore[no-untyped-call]

_SECONDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)
_SIZES = (1, 2, 4, 8, 16, 32, 64, 256, 1024)

CALLS = Counter("hived_calls", "Finished calls.", ["method"])
ERRORS = Counter("hived_errors", "Failed calls, by gRPC status.", ["method", "code"])
CALL_SECONDS = Histogram("hived_call_seconds", "Time to answer a call.", ["method"], buckets=_SECONDS)
STAGE_SECONDS = Histogram("hived_stage_seconds", "Time in one stage of a call.", ["stage"], buckets=_SECONDS)
BATCH_SIZE = Histogram("hived_batch_size", "Texts embedded, or writes committed, together.", ["queue"], buckets=_SIZES)
QUEUE_DEPTH = Gauge("hived_queue_depth", "Texts or writes that are waiting.", ["queue"])
CACHE_LOOKUPS = Counter("hived_embedding_cache_lookups", "Embedding cache look-ups.", ["result"])
CACHE_BYTES = Gauge("hived_embedding_cache_bytes", "Size of the embedding cache.")
DEVICE = Gauge("hived_device_info", "The device and graph that embed.", ["device", "graph", "model"])
PAYLOAD_TOKENS = Histogram(
    "hived_payload_tokens", "Tokens in a recall's payload.", buckets=(0, 50, 100, 250, 500, 1000, 1500, 4000, 16000)
)
EMPTY_RECALLS = Counter("hived_empty_recalls", "Recalls with an empty payload.", ["reason"])
PLANS = Counter("hived_search_plans", "Vector searches, by the plan chosen.", ["plan"])
INDEX_ROWS = Gauge("hived_index_rows", "Passages in the open indexes.")
INDEX_BYTES = Gauge("hived_index_bytes", "Size of the segments that are mapped.")
OPEN_INDEXES = Gauge("hived_working_sets", "Organisations whose index is open.")
WORKERS = Gauge("hived_workers", "Worker processes that are serving, when the daemon has more than one.")
WORKER_EXITS = Counter("hived_worker_exits", "Worker processes that ended, and were replaced.")
PRUNED = Counter("hived_pruned_memories", "Memories that pruning has archived.", ["reason"])
ERASED = Counter("hived_lapsed_memories", "Versions erased 30 days after their expiry, or after archive_days.")
REJECTED_EVENTS = Counter("hived_workspace_events_rejected", "Workspace events that failed a check.", ["reason"])
RELAY_FAILURES = Counter("hived_workspace_sync_failures", "Exchanges with a relay that failed.")
BACKGROUND_FAILURES = Counter("hived_background_failures", "Failed background jobs.", ["task"])
