{{- if not .Values.nats.url }}
{{- $it := list $ "nats" }}
{{- $name := include "morava.name" $it }}
{{- $nodes := until (int .Values.nats.replicas) }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  labels: {{ include "morava.labels" $it }}
data:
  accounts.conf: |
    {{- .Files.Get "files/accounts.conf" | nindent 4 }}
  nats.conf: |
    port: 4222
    http_port: 8222
    tls {
      cert_file: /etc/morava/tls/tls.crt
      key_file: /etc/morava/tls/tls.key
      timeout: 10
    }
    jetstream {
      store_dir: /data
      sync_interval: always
    }
    {{- if gt (len $nodes) 1 }}
    cluster {
      name: morava
      port: 6222
      no_advertise: true
      authorization {user: route, password: $NATS_ROUTE_PASSWORD, timeout: 10}
      routes: [{{ range $nodes }}{{ if . }}, {{ end }}$NATS_ROUTE_{{ . }}{{ end }}]
      tls {
        cert_file: /etc/morava/tls/tls.crt
        key_file: /etc/morava/tls/tls.key
        ca_file: /etc/morava/tls/ca.crt
        timeout: 10
      }
    }
    {{- end }}
    include accounts.conf
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{ include "morava.labels" $it }}
spec:
  clusterIP: None
  # A node is ready only once it has found the others.
  publishNotReadyAddresses: true
  selector: {{ include "morava.labels" $it }}
  ports: [{name: nats, port: 4222}, {name: cluster, port: 6222}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{ include "morava.labels" $it }}
spec:
  replicas: {{ len $nodes }}
  serviceName: {{ $name }}
  podManagementPolicy: Parallel
  volumeClaimTemplates: {{- include "morava.claims" .Values.nats.storage | nindent 4 }}
  selector: {matchLabels: {{ include "morava.labels" $it }}}
  template:
    metadata:
      labels: {{ include "morava.labels" $it }}
      annotations: {checksum/chart: {{ print .Chart.Version (.Files.Get "files/accounts.conf") | sha256sum | quote }}}
    spec:
      {{- include "morava.pod" $it | nindent 6 }}
      containers:
        - name: nats
          image: {{ .Values.nats.image | quote }}
          command: [nats-server, --config, /etc/nats/nats.conf, --name, $(POD)]
          securityContext: {{ include "morava.locked" $ }}
          resources: {{ toJson .Values.nats.resources }}
          readinessProbe: {httpGet: {port: 8222, path: /healthz}, timeoutSeconds: 5}
          livenessProbe: {httpGet: {port: 8222, path: /varz}, timeoutSeconds: 10, failureThreshold: 6}
          env:
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {{ include "morava.secretVariable" (list $ "SERVICES" "nats-password") }}
            - {{ include "morava.secretVariable" (list $ "WORKERS" "nats-worker-password") }}
            - {{ include "morava.secretVariable" (list $ "ROUTE" "nats-route-password") }}
            # NATS parses a variable's value, so each is quoted.
            {{- range list "SERVICES" "WORKERS" "ROUTE" }}
            - {name: NATS_{{ . }}_PASSWORD, value: '"$({{ . }})"'}
            {{- end }}
            {{- range $nodes }}
            - {name: NATS_ROUTE_{{ . }}, value: '"nats://route:$(ROUTE)@{{ include "morava.natsNode" (list $ .) }}:6222"'}
            {{- end }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: config, mountPath: /etc/nats, readOnly: true}
            - {name: tls, mountPath: /etc/morava/tls, readOnly: true}
      volumes:
        - {name: config, configMap: {name: {{ $name }}}}
        - {name: tls, secret: {secretName: {{ include "morava.secret" (list $ "tls") }}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  labels: {{ include "morava.labels" $it }}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {{ include "morava.labels" $it }}}
{{- end }}
