# Every service, with a broker, a PACS and monitoring. docs/deployment.md explains it.
name: morava

x-locked: &locked
  restart: unless-stopped
  read_only: true
  tmpfs: ["/tmp"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    credentials: {condition: service_completed_successfully}

x-listening: &listening
  MORAVA_HOST: 0.0.0.0
  MORAVA_GRPC_PORT: "7600"
  MORAVA_METRICS_PORT: "7700"
  MORAVA_METRICS_TOKEN_FILE: /run/credentials/metrics-token
  MORAVA_NATS_URL: tls://nats:4222
  MORAVA_NATS_CA: /run/credentials/tls.crt

x-trusted: &trusted
  <<: *listening
  MORAVA_TOKEN_FILE: /run/credentials/token
  MORAVA_NATS_USER: morava
  MORAVA_NATS_PASSWORD_FILE: /run/credentials/nats-password
  MORAVA_TLS_CA: /run/credentials/tls.crt

x-serving: &serving
  <<: *trusted
  MORAVA_TLS_CERT: /run/credentials/tls.crt
  MORAVA_TLS_KEY: /run/credentials/tls.key

x-service: &service
  <<: *locked
  image: morava:0.1.0
  pull_policy: never
  init: true
  stop_grace_period: 30s
  environment: *serving
  volumes: ["services-credentials:/run/credentials:ro"]

services:
  credentials:
    image: morava:0.1.0
    build: {context: ., dockerfile: deploy/Dockerfile}
    entrypoint: [python, /etc/morava/credentials.py, /credentials]
    network_mode: none
    read_only: true
    cap_drop: [ALL]
    volumes:
      - ./deploy/compose/credentials.py:/etc/morava/credentials.py:ro
      - services-credentials:/credentials/services
      - workers-credentials:/credentials/workers
      - nats-credentials:/credentials/nats
      - orthanc-credentials:/credentials/orthanc
      - prometheus-credentials:/credentials/prometheus
      - grafana-credentials:/credentials/grafana

  nats:
    <<: *locked
    image: nats:2.11-alpine
    entrypoint:
      - sh
      - -c
      - >-
        NATS_SERVICES_PASSWORD=$$(cat /run/credentials/nats-password)
        NATS_WORKERS_PASSWORD=$$(cat /run/credentials/nats-worker-password)
        exec nats-server --config /etc/nats/nats.conf
    networks: [default, fleet]
    volumes:
      - ./deploy/compose/nats.conf:/etc/nats/nats.conf:ro
      - ./deploy/helm/morava/files/accounts.conf:/etc/nats/accounts.conf:ro
      - nats-credentials:/run/credentials:ro
      - nats:/data

  gateway:
    <<: *service
    command: [serve, gateway, --site, /etc/morava/site.toml]
    ports: ["127.0.0.1:7600:7600"]
    volumes:
      - services-credentials:/run/credentials:ro
      - ./deploy/compose/site.toml:/etc/morava/site.toml:ro
      - gateway:/data

  preprocessing: {<<: *service, command: [serve, preprocessing]}
  segmentation: {<<: *service, command: [serve, segmentation]}
  features: {<<: *service, command: [serve, features]}
  classifier: {<<: *service, command: [serve, classifier]}
  reliability: {<<: *service, command: [serve, reliability]}
  simulation: {<<: *service, command: [serve, simulation]}
  tables: {<<: *service, command: [serve, tables]}
  optimizer: {<<: *service, command: [serve, optimizer], ports: ["127.0.0.1:7606:7600"]}

  # It has no port, name or volume of its own, so `--scale optimizer-worker=N` is all that more of them take.
  optimizer-worker:
    <<: *service
    command: [serve, optimizer-worker]
    networks: [fleet]
    environment:
      <<: *listening
      MORAVA_TOKEN_FILE: /run/credentials/worker-token
      MORAVA_NATS_USER: worker
      MORAVA_NATS_PASSWORD_FILE: /run/credentials/nats-worker-password
    volumes: ["workers-credentials:/run/credentials:ro"]

  console:
    <<: *service
    command: [serve, console]
    ports: ["127.0.0.1:7688:7688"]
    environment:
      <<: *trusted
      MORAVA_GATEWAY: gateway:7600
      MORAVA_OPTIMIZER: optimizer:7600
      MORAVA_SIMULATION: simulation:7600
      MORAVA_TABLES: tables:7600
      MORAVA_CONSOLE_HOSTS: localhost,127.0.0.1

  orthanc:
    <<: *locked
    image: jodogne/orthanc:1.12.6
    entrypoint: [sh, -c, "ORTHANC_PASSWORD=$$(cat /run/credentials/orthanc-password) exec Orthanc /etc/morava/orthanc.json"]
    ports: ["127.0.0.1:4242:4242", "127.0.0.1:8042:8042"]
    volumes:
      - ./deploy/compose/orthanc.json:/etc/morava/orthanc.json:ro
      - ./deploy/orthanc/morava.lua:/etc/morava/morava.lua:ro
      - orthanc-credentials:/run/credentials:ro
      - orthanc:/var/lib/orthanc/db

  prometheus:
    <<: *locked
    image: prom/prometheus:v3.5.0
    entrypoint:
      - prometheus
      - --config.file=/etc/morava/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=30d
    networks: [default, fleet]
    volumes:
      - ./deploy/compose/prometheus.yml:/etc/morava/prometheus.yml:ro
      - ./deploy/helm/morava/files/alerts.yml:/etc/morava/alerts.yml:ro
      - prometheus-credentials:/run/credentials:ro
      - prometheus:/prometheus

  grafana:
    <<: *locked
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/credentials/grafana-password
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
    volumes:
      - ./deploy/compose/grafana:/etc/grafana/provisioning:ro
      - ./deploy/helm/morava/files/dashboards:/etc/morava/dashboards:ro
      - grafana-credentials:/run/credentials:ro
      - grafana:/var/lib/grafana

networks:
  default:
  fleet: {internal: true}

volumes:
  gateway:
  nats:
  orthanc:
  prometheus:
  grafana:
  services-credentials:
  workers-credentials:
  nats-credentials:
  orthanc-credentials:
  prometheus-credentials:
  grafana-credentials:
