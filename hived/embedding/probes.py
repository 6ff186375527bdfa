"""Model-written sample texts for building and checking a graph. The two sets share no text."""

# Their activations show which channels run large.
CALIBRATION = (
    "The disk on db-02 filled up because old WAL segments were never archived.",
    "kubectl rollout restart deployment/api -n prod",
    "why does the login page time out?",
    "error: connection refused (ECONNREFUSED 10.0.7.1:5432)",
    "She said that she is going hiking with her kids next weekend!",
    "ok",
    "数据库连接超时，请检查网络设置。",
    "find /var/log -name '*.gz' -mtime +30 -delete",
)

# A graph must reproduce their fp32 vectors before it serves. The lengths differ so as to try padding and packing.
CHECK = (
    "40P01",
    "How do I renew an expired TLS certificate?",
    "Der Dienst startet nach dem Update nicht mehr.",
    "git rebase --onto main feature~3 feature && git push --force-with-lease",
    "We chose a queue over direct calls, so that a slow consumer cannot hold up checkout. "
    "Messages are kept for three days, and a failed one is retried five times before someone is paged.",
)

# Longer than the local attention window of ModernBERT. The checks of a GPU also cut texts of any length from it.
LONG = (
    "On Tuesday the nightly export to the warehouse ran for six hours instead of twenty minutes. The planner had "
    "stopped using the index on orders.created_at after a bulk load, because autovacuum never caught up with the "
    "table. We ran ANALYZE by hand, and the next run was back to normal. To keep it from happening again, the loader "
    "now analyses each table that it has touched, and an alert fires when an export takes more than an hour. Finance "
    "was told that the morning report would be late, and nobody outside the company noticed. Priya will check in "
    "March whether the table should be partitioned by month, since it grows by about nine million rows a week."
)

LIVENESS = "Is the device still there?"
