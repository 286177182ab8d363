{{- if .Values.keda.enabled }}
{{- if not (.Capabilities.APIVersions.Has "keda.sh/v1alpha1") }}
{{- fail "KEDA is not installed in this cluster; install it, or set keda.enabled=false for fixed numbers of workers" }}
{{- end }}
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: {{ include "morava.name" (list $ "metrics") }}
  labels: {{ include "morava.labels" (list $) }}
spec:
  secretTargetRef:
    - {parameter: token, name: {{ include "morava.secret" (list $ "credentials") }}, key: metrics-token}
{{- range $name, $own := .Values.workloads }}
{{- with $own.scaling }}
{{- /* The service that feeds a queue declares it and reports its backlog, so neither waits for a worker. */}}
{{- $feeder := ternary (trimSuffix "-worker" $name) "gateway" (hasSuffix "-worker" $name) }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ include "morava.name" (list $ $name) }}
  labels: {{ include "morava.labels" (list $ $name) }}
spec:
  scaleTargetRef: {name: {{ include "morava.name" (list $ $name) }}}
  minReplicaCount: {{ .min }}
  maxReplicaCount: {{ .max }}
  pollingInterval: 5
  cooldownPeriod: 300
  triggers:
    - type: metrics-api
      authenticationRef: {name: {{ include "morava.name" (list $ "metrics") }}}
      metadata:
        url: http://{{ include "morava.host" (list $ $feeder) }}:7700/backlog
        valueLocation: {{ ternary "evaluations" (trimSuffix "-worker" $name) (eq $feeder "optimizer") }}
        targetValue: {{ .backlog | quote }}
        authMode: bearer
{{- end }}
{{- end }}
{{- end }}
