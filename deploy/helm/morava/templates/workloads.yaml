{{- range $name, $own := .Values.workloads }}
{{- $it := list $ $name }}
{{- $isGateway := eq $name "gateway" }}
{{- $isFleet := eq $name "optimizer-worker" }}
---
apiVersion: apps/v1
kind: {{ ternary "StatefulSet" "Deployment" $isGateway }}
metadata:
  name: {{ include "morava.name" $it }}
  labels: {{ include "morava.labels" $it }}
spec:
  {{- if $isGateway }}
  replicas: 1
  serviceName: {{ include "morava.name" $it }}
  volumeClaimTemplates: {{- include "morava.claims" $.Values.gateway.storage | nindent 4 }}
  {{- else if not (and $.Values.keda.enabled $own.scaling) }}
  replicas: {{ $own.replicas }}
  {{- end }}
  selector: {matchLabels: {{ include "morava.labels" $it }}}
  template:
    metadata:
      labels: {{ include "morava.labels" $it }}
      {{- if $isGateway }}
      annotations: {checksum/site: {{ sha256sum $.Values.gateway.site | quote }}}
      {{- end }}
    spec:
      {{- include "morava.pod" $it | nindent 6 }}
      nodeSelector: {{ toJson ($own.nodeSelector | default dict) }}
      tolerations: {{ toJson ($own.tolerations | default list) }}
      containers:
        - name: morava
          image: {{ $own.image | default (printf "%s:%s" $.Values.image.repository ($.Values.image.tag | default $.Chart.AppVersion | toString)) | quote }}
          args: [serve, {{ ternary $name (trimSuffix "-worker" $name) $isFleet }}]
          securityContext: {{ include "morava.locked" $ }}
          resources: {{ toJson $own.resources }}
          ports:
            - {name: grpc, containerPort: 7600}
            - {name: metrics, containerPort: 7700}
          startupProbe: {grpc: {port: 7800, service: alive}, periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 90}
          livenessProbe: {grpc: {port: 7800, service: alive}, timeoutSeconds: 10, failureThreshold: 6}
          # The gateway takes images in, and the console shows them, while the broker is away.
          readinessProbe: {grpc: {port: 7800, service: {{ ternary "alive" "" (has $name (list "gateway" "console")) | quote }}}, timeoutSeconds: 5}
          env:
            {{- $env := dict "MORAVA_HOST" "0.0.0.0" "MORAVA_GRPC_PORT" 7600 "MORAVA_METRICS_PORT" 7700 "MORAVA_PROBE_PORT" 7800 }}
            {{- $env = merge $env (dict "MORAVA_NATS_URL" (include "morava.natsUrl" $) "MORAVA_NATS_CA" "/etc/morava/tls/ca.crt") }}
            {{- $env = merge $env (dict "MORAVA_NATS_REPLICAS" $.Values.nats.replicas "MORAVA_NATS_USER" (ternary "worker" "morava" $isFleet)) }}
            {{- if not $isFleet }}
            {{- $env = merge $env (dict "MORAVA_TLS_CA" "/etc/morava/tls/ca.crt" "MORAVA_TLS_CERT" "/etc/morava/tls/tls.crt" "MORAVA_TLS_KEY" "/etc/morava/tls/tls.key") }}
            {{- end }}
            {{- if $isGateway }}
            {{- $env = merge $env (dict "MORAVA_SITE" "/etc/morava/site/site.toml" "MORAVA_DICOM_HOST" "0.0.0.0" "MORAVA_DICOM_PORT" 11112 "MORAVA_DICOMWEB_PORT" 7680) }}
            {{- else if eq $name "console" }}
            {{- $_ := set $env "MORAVA_CONSOLE_HOSTS" (join "," $.Values.console.hosts) }}
            {{- range list "gateway" "optimizer" "simulation" "tables" }}
            {{- $_ := set $env (printf "MORAVA_%s" (upper .)) (printf "%s:7600" (include "morava.host" (list $ .))) }}
            {{- end }}
            {{- end }}
            {{- range $variable, $value := mergeOverwrite $env $.Values.env ($own.env | default dict) }}
            - {name: {{ $variable }}, value: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}}
            {{- end }}
            - {{ include "morava.secretVariable" (list $ "MORAVA_TOKEN" (ternary "worker-token" "token" $isFleet)) }}
            - {{ include "morava.secretVariable" (list $ "MORAVA_METRICS_TOKEN" "metrics-token") }}
            - {{ include "morava.secretVariable" (list $ "MORAVA_NATS_PASSWORD" (ternary "nats-worker-password" "nats-password" $isFleet)) }}
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
            - {name: tls, mountPath: /etc/morava/tls, readOnly: true}
            {{- if $isGateway }}
            - {name: data, mountPath: /data}
            - {name: site, mountPath: /etc/morava/site, readOnly: true}
            {{- if $.Values.gateway.filesSecret }}
            - {name: files, mountPath: /etc/morava/files, readOnly: true}
            {{- end }}
            {{- end }}
      volumes:
        - {name: scratch, emptyDir: {}}
        - name: tls
          secret:
            secretName: {{ include "morava.secret" (list $ "tls") }}
            {{- if $isFleet }}
            items: [{key: ca.crt, path: ca.crt}]
            {{- end }}
        {{- if $isGateway }}
        - {name: site, secret: {secretName: {{ include "morava.name" (list $ "site") }}}}
        {{- with $.Values.gateway.filesSecret }}
        - {name: files, secret: {secretName: {{ . | quote }}}}
        {{- end }}
        {{- end }}
{{- end }}
