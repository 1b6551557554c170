# A whole Digital Slide Archive with the suite registered. docs/deployment.md has the steps.
name: nephrokit

x-archive: &archive
  image: ${DSA_IMAGE:-dsarchive/dsa_common}
  restart: unless-stopped

x-broker: &broker amqp://girder:${BROKER_PASSWORD:?Set BROKER_PASSWORD in .env}@rabbitmq/

services:
  girder:
    <<: *archive
    command: [girder, serve, --host, 0.0.0.0, --port, "8080"]
    ports:
      - 127.0.0.1:${DSA_PORT:-8080}:8080
    environment:
      GIRDER_CONFIG: /etc/nephrokit/girder.cfg
      GIRDER_MONGO_URI: mongodb://mongodb:27017/girder
      GIRDER_WORKER_BROKER: *broker
      GIRDER_WORKER_BACKEND: rpc://
    volumes:
      - ./deploy/girder.cfg:/etc/nephrokit/girder.cfg:ro
      - assetstore:/assetstore
      # To ask an image for its tasks.
      - /var/run/docker.sock:/var/run/docker.sock
    networks: [default, database]
    depends_on:
      mongodb: {condition: service_healthy}
      rabbitmq: {condition: service_healthy}
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen("http://127.0.0.1:8080/api/v1/system/version")
      interval: 10s
      start_period: 2m

  worker:
    <<: *archive
    # One job at a time, since each uses all the cores.
    command: [python, -m, girder_worker, --concurrency=1, -Ofair, --prefetch-multiplier=1]
    environment:
      C_FORCE_ROOT: "1"
      GIRDER_WORKER_BROKER: *broker
      GIRDER_WORKER_BACKEND: rpc://
    volumes:
      - /var/run/docker.sock:/var/run/docker.sock
    depends_on:
      rabbitmq: {condition: service_healthy}

  # Builds the image, sets up the archive, registers the tasks, and ends.
  nephrokit:
    image: &image nephrokit:0.1.0
    build:
      context: .
      target: ${NEPHROKIT_BUILD:-cpu}
    pull_policy: build
    entrypoint: [python, /etc/nephrokit/provision.py]
    command: ["http://girder:8080/api/v1", /assetstore, *image]
    environment:
      ADMIN_PASSWORD: ${ADMIN_PASSWORD:?Set ADMIN_PASSWORD in .env}
      BROKER: *broker
      BACKEND: rpc://
    volumes:
      - ./deploy/provision.py:/etc/nephrokit/provision.py:ro
    depends_on:
      girder: {condition: service_healthy}

  mongodb:
    image: mongo:8.0
    restart: unless-stopped
    volumes:
      - database:/data/db
    # Tasks share the worker's network, and must not reach the database.
    networks: [database]
    healthcheck:
      test: [CMD, mongosh, --quiet, --eval, "db.adminCommand('ping')"]
      interval: 10s
      start_period: 1m

  rabbitmq:
    image: rabbitmq:4.2
    restart: unless-stopped
    environment:
      RABBITMQ_DEFAULT_USER: girder
      RABBITMQ_DEFAULT_PASS: ${BROKER_PASSWORD:?Set BROKER_PASSWORD in .env}
    volumes:
      - ./deploy/rabbitmq.conf:/etc/rabbitmq/conf.d/20-nephrokit.conf:ro
    healthcheck:
      test: [CMD, gosu, rabbitmq, rabbitmq-diagnostics, -q, check_port_connectivity]
      interval: 10s
      start_period: 1m

networks:
  database: {internal: true}

volumes:
  assetstore:
  database:
