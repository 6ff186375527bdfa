"""Thirty short fixes, and rewordings that share no word with their answer. All are model-written."""

FIXES = {
    "disk": "Freed storage on the database volume by deleting old WAL segments.",
    "cert": "Renewed the expired TLS certificate with certbot and reloaded nginx.",
    "oom": "Raised the container memory limit to stop OOMKilled restarts.",
    "dns": "Name resolution broke until CoreDNS was pointed at the new upstream resolver.",
    "clock": "Enabled chrony to correct clock drift on the build hosts.",
    "spam": "Added SPF and DKIM records so that outgoing mail is no longer rejected.",
    "index": "Added an index on orders.customer_id to speed up the slow SQL query.",
    "flaky": "Fixed the flaky unit test by removing a race condition in its teardown.",
    "ssh": "Set chmod 600 on the private key so that ssh stops saying permission denied.",
    "merge": "Resolved the git merge conflict by rebasing the feature branch onto main.",
    "cors": "Allowed the frontend origin in the CORS headers of the API gateway.",
    "kafka": "Added partitions and consumers to bring down the Kafka lag.",
    "fds": "Raised ulimit nofile to 65535 to cure the too many open files error.",
    "image": "Shrank the Docker image with a multi-stage build on Alpine.",
    "cron": "The nightly cron job needed an absolute PATH before it would run.",
    "rate": "Added exponential backoff for HTTP 429 rate limit responses.",
    "utf": "Converted the table to utf8mb4 so that emoji are saved correctly.",
    "lock": "Released the stale Terraform state lock with force-unlock.",
    "npm": "Deleted node_modules and the lockfile to clear the npm dependency conflict.",
    "gpu": "Halved the batch size to avoid CUDA out of memory during training.",
    "cache": "Purged the CDN cache so that visitors get the new stylesheet.",
    "login": "Extended the session cookie lifetime so that users stay signed in.",
    "port": "Killed the leftover process that was holding port 8080.",
    "backup": "Run a full backup of the wiki every Sunday.",
    "sync": "A full resync repaired the broken mirror of the package repository.",
    "almost": "The migration is almost done; only the billing tables remain.",
    "screen": "The dashboard has a full screen mode for the office television.",
    "redis": "Set maxmemory-policy to allkeys-lru so that Redis evicts old keys.",
    "tz": "Stored all timestamps in UTC to fix the off-by-one-day reports.",
    "vpn": "Lowered the MTU to 1380 to stop the VPN tunnel from dropping packets.",
}

REWORDINGS = {
    "disk": "postgres disk is almost full",
    "cert": "browser warns that the site's SSL is no longer valid",
    "oom": "kubernetes pod keeps crashing after using up its full RAM",
    "clock": "server time is wrong and out of sync with NTP",
    "spam": "our emails almost always land in the junk folder",
    "index": "database lookups take almost a minute",
    "login": "people keep getting logged out of the website",
    "gpu": "the graphics card's VRAM is full while fitting the neural network",
    "npm": "yarn install fails on incompatible javascript library versions",
    "vpn": "wireguard connection is unstable",
}


def contents(reply):
    return [memory.content for memory in reply.memories]
