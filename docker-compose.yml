# Settings go in a file named .env beside this one, which must at least set POSTGRES_PASSWORD.
# See docs/deployment.md.
name: lit

x-lit: &lit
  build: .
  image: lit
  pull_policy: build
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file:
    - path: .env
      required: false
  environment: &environment
    LIT_DATA_DIR: /data
    DATABASE_URL: postgres://lit:${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}@postgres:5432/lit
    REDIS_URL: redis://redis:6379/0
  volumes:
    - data:/data
  # The web process migrates the database.
  depends_on:
    web: {condition: service_healthy}
  healthcheck:
    test: [CMD, lit, ready]
    interval: 60s
    timeout: 30s
    start_period: 60s

services:
  web:
    <<: *lit
    command: [web, --host, 0.0.0.0, --port, "8000"]
    # On loopback, for a proxy that ends TLS.
    ports: ["127.0.0.1:${LIT_WEB_PORT:-8000}:8000"]
    volumes:
      - data:/data
      - backups:/backups
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      timeout: 10s
      start_period: 120s

  scheduler:
    <<: *lit
    command: [scheduler]

  light-worker:
    <<: *lit
    command: [worker, light]

  inference-worker:
    <<: *lit
    command: [worker, inference]

  gpu-worker:
    <<: *lit
    profiles: [gpu]
    image: lit-gpu
    build:
      context: .
      args: {TORCH_INDEX_URL: ""}
    command: [worker, inference]
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

  receiver:
    <<: *lit
    profiles: [pacs]
    command: [receive]
    environment:
      <<: *environment
      LIT_PACS_HOST: 0.0.0.0
      LIT_PACS_PORT: ${LIT_PACS_PORT:-11112}
    ports: ["${LIT_PACS_PORT:-11112}:${LIT_PACS_PORT:-11112}"]

  postgres:
    image: postgres:15-bookworm
    user: postgres
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: lit
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, lit]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:7.0-bookworm
    user: redis
    restart: unless-stopped
    # Jobs are rows in PostgreSQL, so Redis need keep nothing.
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  data:
  backups:
  postgres:
