# Two replicas, their PostgreSQL and a router, on one machine. See docs/replicas.md.
name: hived

x-replica: &replica
  build: ../.. # the CPU image
  # Keys cross only this project's own network, and the router publishes its ports on loopback.
  command: [serve, --grpc, "0.0.0.0:7420", --http, "0.0.0.0:7421", --trusted-network]
  environment:
    HIVED_STORE: postgresql://hived@postgres/hived
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
  depends_on:
    postgres:
      condition: service_healthy
  stop_grace_period: 60s
  restart: unless-stopped

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: hived
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    healthcheck:
      # Over TCP, because the server that first makes the database listens only on a socket file.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, hived]
      interval: 2s
      retries: 30
    volumes: ["postgres:/var/lib/postgresql/data"]
    restart: unless-stopped

  hived-0:
    <<: *replica
    volumes: ["hived-0:/data"]

  hived-1:
    <<: *replica
    # So that hived-0 is the one with owner.key.
    depends_on:
      hived-0:
        condition: service_healthy
    volumes: ["hived-1:/data"]

  router:
    image: haproxy:3.2
    ports: ["127.0.0.1:7420:7420", "127.0.0.1:7421:7421"]
    volumes: ["./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    restart: unless-stopped

volumes:
  postgres:
  hived-0:
  hived-1:
