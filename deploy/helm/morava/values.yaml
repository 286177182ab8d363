# docs/deployment.md explains these.

image:
  # Where you pushed the image that deploy/Dockerfile builds.
  repository: morava
  # The chart's version by default.
  tag: ""
  pullSecrets: []

# For every service, such as {MORAVA_LOG_LEVEL: DEBUG}. A workload's own `env` adds to it.
env: {}

# Memory follows the peaks in docs/speed.md. Each may also have `env`, `image`, `nodeSelector` and `tolerations`.
# With KEDA, one that has `scaling` gets a replica for each `backlog` pieces of work, from `min` to `max`.
# Without, it has `replicas`.
workloads:
  gateway:
    resources: {requests: {cpu: 500m, memory: 512Mi}, limits: {memory: 2Gi}}
  preprocessing:
    replicas: 1
    scaling: {min: 1, max: 8, backlog: 4}
    resources: {requests: {cpu: 500m, memory: 256Mi}, limits: {memory: 2304Mi}}
  segmentation:
    replicas: 1
    scaling: {min: 1, max: 8, backlog: 4}
    resources: {requests: {cpu: 500m, memory: 256Mi}, limits: {memory: 1Gi}}
  features:
    replicas: 1
    scaling: {min: 1, max: 4, backlog: 4}
    resources: {requests: {cpu: 250m, memory: 256Mi}, limits: {memory: 1Gi}}
  classifier:
    replicas: 1
    scaling: {min: 1, max: 2, backlog: 16}
    resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
  reliability:
    replicas: 1
    scaling: {min: 1, max: 2, backlog: 16}
    resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
  optimizer:
    replicas: 1
    resources: {requests: {cpu: 250m, memory: 256Mi}, limits: {memory: 1Gi}}
  optimizer-worker:
    replicas: 2
    scaling: {min: 0, max: 64, backlog: 2}
    resources: {requests: {cpu: "1", memory: 512Mi}, limits: {memory: 2Gi}}
  # These two hold callers' connections, so they are not scaled in. Their workers only read the queue.
  simulation:
    replicas: 1
    resources: {requests: {cpu: 500m, memory: 1536Mi}, limits: {memory: 9Gi}}
  tables:
    replicas: 1
    resources: {requests: {cpu: 500m, memory: 768Mi}, limits: {memory: 7Gi}}
  simulation-worker:
    replicas: 0
    scaling: {min: 0, max: 32, backlog: 2}
    resources: {requests: {cpu: "1", memory: 1536Mi}, limits: {memory: 9Gi}}
  tables-worker:
    replicas: 0
    scaling: {min: 0, max: 4, backlog: 1}
    resources: {requests: {cpu: "1", memory: 768Mi}, limits: {memory: 7Gi}}
  console:
    replicas: 1
    resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1536Mi}}

gateway:
  # The site file of docs/pacs.md, as text. It must name the `senders`. The chart sets its host and ports.
  site: |
    senders = ["PACS"]
  # A Secret with further files that the site file names, such as certificates. They appear in /etc/morava/files.
  filesSecret: ""
  storage: {size: 100Gi, className: ""}
  # The Service that a PACS sends to.
  dicom: {type: ClusterIP, annotations: {}}

console:
  # The names that browsers use for it.
  hosts: [localhost]
  # The console speaks HTTPS, so tell your controller that in `annotations`.
  ingress: {enabled: false, className: "", annotations: {}, tlsSecret: ""}

nats:
  # A broker of your own, as tls://HOST:PORT with commas between several, in place of the chart's.
  url: ""
  # The chart's nodes; and with either broker, the copies of each stream.
  replicas: 3
  image: nats:2.11-alpine
  storage: {size: 20Gi, className: ""}
  resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {memory: 2Gi}}

# Secrets of your own, in place of those that the chart makes at the first install.
secrets:
  # Keys: token, metrics-token, worker-token, nats-password, nats-worker-password, nats-route-password.
  credentials: ""
  # Keys: ca.crt, tls.crt, tls.key.
  tls: ""

keda:
  enabled: true

monitoring:
  # A PodMonitor and a PrometheusRule for the Prometheus operator, and dashboards for Grafana's sidecar.
  enabled: false
  # Those that your Prometheus selects by.
  labels: {}

networkPolicy:
  enabled: true
  # Each is a list of NetworkPolicy peers, such as [{ipBlock: {cidr: 10.1.2.3/32}}]. An empty one admits nobody.
  # Who sends images, and receives results.
  pacs: []
  # Who reaches the console: your ingress controller.
  browsers: []
  # Who makes gRPC calls.
  clients: []
  # Who reads metrics.
  monitors:
    - namespaceSelector:
        matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [keda, monitoring]}]
  # Where the broker of `nats.url` is.
  broker: []
