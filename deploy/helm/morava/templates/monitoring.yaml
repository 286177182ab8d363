{{- if .Values.monitoring.enabled }}
{{- $own := include "morava.labels" (list $) | fromYaml }}
{{- $labels := merge (dict) .Values.monitoring.labels $own }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "morava.name" (list $ "services") }}
  labels: {{ toJson $labels }}
spec:
  selector: {matchLabels: {{ toJson $own }}}
  podMetricsEndpoints:
    - port: metrics
      interval: 15s
      authorization: {credentials: {name: {{ include "morava.secret" (list $ "credentials") }}, key: metrics-token}}
      relabelings:
        - {targetLabel: job, replacement: morava}
        - {targetLabel: component, sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component]}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "morava.name" (list $ "alerts") }}
  labels: {{ toJson $labels }}
spec: {{- .Files.Get "files/alerts.yml" | nindent 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "morava.name" (list $ "dashboards") }}
  labels: {{ toJson (merge (dict "grafana_dashboard" "1") $labels) }}
data: {{- (.Files.Glob "files/dashboards/*.json").AsConfig | nindent 2 }}
{{- end }}
