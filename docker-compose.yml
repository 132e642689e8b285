# A server with HTTPS. docs/deployment.md explains it.

x-app: &app
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 45s
  env_file: .env
  # So that OPENAI_BASE_URL can name a model server on this machine.
  extra_hosts:
    - host.docker.internal:host-gateway
  environment:
    STUDYAPP_PUBLIC_URL: https://${STUDYAPP_HOST:?Set STUDYAPP_HOST in .env}${STUDYAPP_PATH:-}
    STUDYAPP_SECRET_KEY: ${STUDYAPP_SECRET_KEY:?Set STUDYAPP_SECRET_KEY in .env}
    DATABASE_URL: postgresql://studyapp:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}@postgres/studyapp
    REDIS_URL: redis://redis:6379/0
  # Images and clips, which every container must see.
  volumes:
    - media:/data/media
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

x-worker-health: &worker-health
  test: find worker-alive -mmin -1 | grep -q .
  start_period: 30s

services:
  migrate:
    <<: *app
    command: studyapp migrate --noinput
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  web:
    <<: *app
    command: studyapp serve --host ${WEB_HOST:-0.0.0.0} --port ${WEB_PORT:-8000} --processes ${WEB_PROCESSES:-2}
    healthcheck:
      test: python -c "import urllib.request; urllib.request.urlopen('http://127.0.0.1:${WEB_PORT:-8000}/healthz')"
      interval: 10s
      start_period: 30s

  # Payments, syncs, exclusions, reports and chats. Model runs have workers of their own, and so never delay these.
  worker:
    <<: *app
    command: celery -A studyapp worker --queues quick
    healthcheck: *worker-health

  model-worker:
    <<: *app
    command: celery -A studyapp worker --queues models
    healthcheck: *worker-health

  # Run exactly one.
  beat:
    <<: *app
    command: celery -A studyapp beat
    healthcheck:
      test: find . -maxdepth 1 -name 'celerybeat-schedule*' -mmin -3 | grep -q .
      start_period: 30s

  postgres:
    image: postgres:15
    # A failed statement holds answers and ids, so it is kept out of the log.
    command: postgres -c max_connections=200 -c log_min_error_statement=panic -c log_error_verbosity=terse
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: studyapp
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username studyapp
      interval: 5s

  # It carries only the ids of jobs, which are sent again if it loses them.
  redis:
    image: redis:7
    command: redis-server --save "" --maxmemory-policy noeviction
    restart: unless-stopped
    healthcheck:
      test: redis-cli ping
      interval: 5s

  caddy:
    image: caddy:2
    restart: unless-stopped
    ports:
      - "80:80"
      - "443:443"
    environment:
      STUDYAPP_HOST: ${STUDYAPP_HOST:?Set STUDYAPP_HOST in .env}
      STUDYAPP_PATH: ${STUDYAPP_PATH:-}
      STUDYAPP_UPSTREAM: web:${WEB_PORT:-8000}
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - caddy:/data
    depends_on:
      web:
        condition: service_healthy
    healthcheck:
      test: nc -z 127.0.0.1 443

volumes:
  media:
  postgres:
  caddy:
