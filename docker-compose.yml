# `docker compose up` on a GPU host; `docker compose up cpu` on any host.

x-service: &service
  ports:
    - "${PHONECAST_PUBLISH:-127.0.0.1:8000}:8000"
  env_file:  # any PHONECAST_* setting
    - path: phonecast.env
      required: false
  volumes:
    - ${PHONECAST_MODEL_DIR:-./models/bundled}:/model:ro
    - /spool
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s  # longer than PHONECAST_GRACE_SECONDS
  restart: unless-stopped

services:
  gpu:
    <<: *service
    build: {context: ., target: gpu}
    environment:
      PHONECAST_DEVICE: cuda
      PHONECAST_MODEL: /model
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

  cpu:
    <<: *service
    profiles: [cpu]
    build: {context: ., target: cpu}
    environment:
      PHONECAST_DEVICE: cpu
      PHONECAST_MODEL: /model
