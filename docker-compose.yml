# freqcap with Postgres and Redis. Make the secrets once, then start it:
#
#   (umask 077; for name in FREQCAP_ADMIN_KEY POSTGRES_PASSWORD REDIS_PASSWORD; do
#     echo "$name=$(openssl rand -hex 24)"; done > .env)
#   docker compose up --build --wait
#
# The passwords go into URLs, so keep them to letters and digits.
name: freqcap

services:
  freqcap:
    build: .
    restart: unless-stopped
    ports:
      - "${FREQCAP_PUBLISH:-127.0.0.1:8080}:8080"
    environment:
      FREQCAP_ADMIN_KEY: ${FREQCAP_ADMIN_KEY:?set it in .env, as the top of docker-compose.yml shows}
      FREQCAP_POSTGRES: postgres://freqcap:${POSTGRES_PASSWORD:-}@postgres:5432/freqcap?sslmode=disable
      FREQCAP_REDIS: redis://:${REDIS_PASSWORD:-}@redis:6379
      FREQCAP_BOOTSTRAP: /etc/freqcap/policies.yaml
    volumes:
      - ./examples/policies.yaml:/etc/freqcap/policies.yaml:ro
      - freqcap:/data
    networks: [default, stores]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}

  postgres:
    image: postgres:17-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: freqcap
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, as the top of docker-compose.yml shows}
    volumes:
      - postgres:/var/lib/postgresql/data
    networks: [stores]
    shm_size: 256mb
    healthcheck:
      # Over TCP, because the first start runs a temporary server on the Unix socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=freqcap]
      interval: 2s
      retries: 30

  redis:
    image: redis:8-alpine
    restart: unless-stopped
    # An evicted counter would hand its subject a fresh allowance.
    command: [redis-server, --maxmemory-policy, noeviction, --appendonly, "yes", --requirepass, "${REDIS_PASSWORD:-}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env, as the top of docker-compose.yml shows}
    volumes:
      - redis:/data
    networks: [stores]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 2s
      retries: 30

networks:
  stores: {internal: true}

volumes:
  freqcap:
  postgres:
  redis:
