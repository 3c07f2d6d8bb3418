# A production site. docs/operating.md says what goes into .env.
name: heldout

x-heldout: &heldout
  build: .
  init: true
  restart: unless-stopped
  env_file:
    - path: .env
      required: false
  environment:
    HELDOUT_URL: ${HELDOUT_URL:?Set it in .env to the address that people open.}
    HELDOUT_DATA_DIR: /data
    HELDOUT_DATABASE_URL: postgres://heldout:${POSTGRES_PASSWORD:?Set it in .env to a random secret.}@postgres:5432/heldout
    HELDOUT_REDIS_URL: redis://:${REDIS_PASSWORD:?Set it in .env to a random secret.}@redis:6379/0
    HELDOUT_LOG_FORMAT: json
    HELDOUT_LOG_LEVEL: ${HELDOUT_LOG_LEVEL:-INFO}
  volumes:
    - data:/data
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging
    driver: local

x-background: &background
  <<: *heldout
  depends_on:
    site: {condition: service_healthy}
  tmpfs: ["/run/heldout:mode=1777"]
  stop_grace_period: 1m
  healthcheck:
    test: [CMD-SHELL, "find /run/heldout/alive -mmin -1 | grep -q ."]
    start_period: 1m

services:
  site:
    <<: *heldout
    command: heldout serve --host 0.0.0.0 --port 8000 --processes ${WEB_PROCESSES:-2}
    # For the proxy on this host, which holds the TLS certificate.
    ports: ["127.0.0.1:${SITE_PORT:-8000}:8000"]
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8000/readyz"]
      start_period: 5m

  worker:
    <<: *background
    command: >-
      heldout worker --queue scoring --queue boards --processes ${WORKER_PROCESSES:-2}
      --no-sweep --alive-file /run/heldout/alive

  # Apart, so that neither a baseline's fit nor a silent mail server can delay a score.
  slow-worker:
    <<: *background
    command: heldout worker --queue slow --processes 1 --no-sweep --alive-file /run/heldout/alive

  mail-worker:
    <<: *background
    command: heldout worker --queue mail --processes 1 --no-sweep --alive-file /run/heldout/alive

  sweep:
    <<: *background
    command: heldout sweep --alive-file /run/heldout/alive

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: heldout
      POSTGRES_DB: heldout
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env to a random secret.}
    volumes:
      - database:/var/lib/postgresql/data
    shm_size: 256m
    logging: *logging
    healthcheck:
      # Over TCP: while the image sets the database up, a temporary server answers on the socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, heldout]
      interval: 5s
      start_period: 1m

  # It holds only wake-ups, which the sweep can send again, so it saves nothing.
  redis:
    image: redis:7
    restart: unless-stopped
    user: redis
    command: [redis-server, --port, "6379", --save, "", --requirepass, "${REDIS_PASSWORD:?Set it in .env to a random secret.}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set it in .env to a random secret.}
    logging: *logging
    healthcheck:
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]
      interval: 5s

volumes:
  data:
  database:
