"""Model-written memories of a small fleet, for the screenshot and for tests that want realistic rows."""

from datetime import UTC, datetime, timedelta

QUESTION = "Checkout is throwing 502s and the app can't get a Postgres connection"

# Days ago, kind, agent, importance, verification, project, content.
_ROWS = [
    (
        88,
        "decision",
        "",
        10,
        "verified",
        "",
        "Never restart db-01 between 09:00 and 18:00 UTC. Fail over to db-02 first.",
    ),
    (
        74,
        "context",
        "db-01",
        6,
        "verified",
        "",
        "Postgres 16 allows 200 connections. Apps connect through PgBouncer on port 6432, in transaction mode.",
    ),
    (
        61,
        "resolution",
        "edge-01",
        7,
        "verified",
        "",
        "TLS renewal failed because port 80 was closed. Opened it for the ACME challenge and ran certbot renew.",
    ),
    (
        47,
        "learning",
        "ci-bot",
        4,
        "assumed",
        "storefront",
        "The browser tests are flaky when two jobs share a runner. Give them the tag exclusive.",
    ),
    (
        40,
        "command",
        "db-01",
        6,
        "verified",
        "",
        "See who holds Postgres connections: psql -p 6432 pgbouncer -c 'SHOW POOLS'",
    ),
    (
        33,
        "resolution",
        "worker-03",
        7,
        "verified",
        "billing",
        "The disk filled with old journal files. Ran journalctl --vacuum-size=500M and set SystemMaxUse.",
    ),
    (
        26,
        "decision",
        "",
        8,
        "verified",
        "billing",
        "Invoices are stored in integer cents. Convert to a decimal only for display.",
    ),
    (
        19,
        "resolution",
        "web-02",
        8,
        "verified",
        "checkout",
        "Checkout returned 502s when PgBouncer ran out of Postgres connections. "
        "Raised default_pool_size from 20 to 60 and reloaded; errors stopped within a minute.",
    ),
    (
        12,
        "context",
        "cache-01",
        5,
        "verified",
        "",
        "Redis holds only sessions, with allkeys-lru. Flushing it signs everyone out.",
    ),
    (
        9,
        "error",
        "web-01",
        5,
        "assumed",
        "storefront",
        "Image uploads over 8 MB get a 413 from nginx, though the app allows 20 MB.",
    ),
    (
        6,
        "learning",
        "web-02",
        6,
        "assumed",
        "checkout",
        "The checkout app leaks a Postgres connection each time the tax service times out, "
        "so pool exhaustion follows its outages.",
    ),
    (
        2,
        "command",
        "ci-bot",
        5,
        "verified",
        "storefront",
        "Roll back the last release: deployctl rollback storefront --wait",
    ),
    (
        0.2,
        "handoff",
        "worker-03",
        7,
        "verified",
        "billing",
        "Migrated 14 of 20 invoice partitions. Next: 2025-03, then rebuild the totals index.",
    ),
]


def memories():
    now = datetime.now(UTC)
    return [
        {
            "content": content,
            "kind": kind,
            "agent": agent,
            "importance": importance,
            "sourceRef": project,
            "metadata": {"verification": verification},
            "createTime": (now - timedelta(days=days)).isoformat(),
        }
        for days, kind, agent, importance, verification, project, content in _ROWS
    ]
