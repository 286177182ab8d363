{{/* These take a list: the root, and a component. */}}
{{- define "morava.name" -}}
{{ (index . 0).Release.Name }}-{{ index . 1 }}
{{- end }}

{{- define "morava.host" -}}
{{ include "morava.name" . }}.{{ (index . 0).Release.Namespace }}.svc
{{- end }}

{{- define "morava.labels" -}}
{app.kubernetes.io/name: morava, app.kubernetes.io/instance: {{ (index . 0).Release.Name | quote }}
{{- range rest . }}, app.kubernetes.io/component: {{ . }}{{ end }}}
{{- end }}

{{/* The root, and "credentials" or "tls". */}}
{{- define "morava.secret" -}}
{{ index (index . 0).Values.secrets (index . 1) | default (include "morava.name" .) }}
{{- end }}

{{/* The root, a variable, and a key of the credentials. */}}
{{- define "morava.secretVariable" -}}
{name: {{ index . 1 }}, valueFrom: {secretKeyRef: {name: {{ include "morava.secret" (list (index . 0) "credentials") }}, key: {{ index . 2 }}}}}
{{- end }}

{{/* The root, and a node's number. */}}
{{- define "morava.natsNode" -}}
{{ include "morava.name" (list (index . 0) "nats") }}-{{ index . 1 }}.{{ include "morava.host" (list (index . 0) "nats") }}
{{- end }}

{{- define "morava.natsUrl" -}}
{{- $nodes := list }}
{{- range until (int .Values.nats.replicas) }}
{{- $nodes = append $nodes (printf "tls://%s:4222" (include "morava.natsNode" (list $ .))) }}
{{- end }}
{{- .Values.nats.url | default (join "," $nodes) }}
{{- end }}

{{/* The root, and a component: what every pod's spec has. */}}
{{- define "morava.pod" -}}
automountServiceAccountToken: false
# Or Kubernetes would define MORAVA_ variables of its own, after the Services.
enableServiceLinks: false
# Longer than a service drains for. What it has not finished by then goes back on its queue.
terminationGracePeriodSeconds: 45
imagePullSecrets: {{ toJson (index . 0).Values.image.pullSecrets }}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    labelSelector: {matchLabels: {{ include "morava.labels" . }}}
{{- end }}

{{- define "morava.locked" -}}
{readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
{{- end }}

{{/* A `storage` value. */}}
{{- define "morava.claims" -}}
- metadata: {name: data}
  spec:
    accessModes: [ReadWriteOnce]
    resources: {requests: {storage: {{ .size | quote }}}}
    {{- with .className }}
    storageClassName: {{ . | quote }}
    {{- end }}
{{- end }}
