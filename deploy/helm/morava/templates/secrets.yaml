{{- /* A Secret that already exists keeps its values through an upgrade. */}}
{{- if not .Values.secrets.credentials }}
{{- $name := include "morava.name" (list $ "credentials") }}
{{- $old := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  labels: {{ include "morava.labels" (list $) }}
data:
  {{- range list "token" "metrics-token" "worker-token" "nats-password" "nats-worker-password" "nats-route-password" }}
  {{ . }}: {{ get $old . | default (randAlphaNum 40 | b64enc) }}
  {{- end }}
{{- end }}
{{- if not .Values.secrets.tls }}
{{- $name := include "morava.name" (list $ "tls") }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  name: {{ $name }}
  labels: {{ include "morava.labels" (list $) }}
{{- with (lookup "v1" "Secret" .Release.Namespace $name).data }}
data: {{ toJson . }}
{{- else }}
{{- $hosts := list "localhost" (printf "*.%s" (include "morava.host" (list $ "nats"))) }}
{{- range list "gateway" "dicom" "optimizer" "simulation" "tables" "console" }}
{{- $hosts = append $hosts (include "morava.host" (list $ .)) }}
{{- end }}
{{- $authority := genCA "Morava authority" 3650 }}
{{- $signed := genSignedCert "Morava" (list "127.0.0.1") $hosts 3650 $authority }}
data:
  ca.crt: {{ b64enc $authority.Cert }}
  tls.crt: {{ b64enc $signed.Cert }}
  tls.key: {{ b64enc $signed.Key }}
{{- end }}
{{- end }}
---
# A Secret, since a destination's `authorization` may be in it.
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "morava.name" (list $ "site") }}
  labels: {{ include "morava.labels" (list $ "gateway") }}
data:
  site.toml: {{ b64enc .Values.gateway.site | quote }}
