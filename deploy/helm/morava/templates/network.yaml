{{- /* The root, a policy's name, the labels that it selects, "ingress" or "egress", peers, and ports. */}}
{{- define "morava.allow" }}
{{- $way := index . 3 }}
{{- /* A rule without peers would admit everybody. */}}
{{- if index . 4 }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "morava.name" . }}
  labels: {{ include "morava.labels" (slice . 0 1) }}
spec:
  podSelector: {{ toJson (index . 2) }}
  policyTypes: [{{ title $way }}]
  {{ $way }}:
    - {{ ternary "from" "to" (eq $way "ingress") }}: {{ toJson (index . 4) }}
      ports: [{{ range index . 5 }}{port: {{ . }}}, {{ end }}]
{{- end }}
{{- end }}

{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- $all := dict "matchLabels" (include "morava.labels" (list $) | fromYaml) }}
{{- $pods := dict }}
{{- range $name, $parts := dict "gateway" (list "gateway") "console" (list "console") "nats" (list "nats") "called" (list "gateway" "optimizer" "simulation" "tables") }}
{{- $_ := set $pods $name (merge (dict "matchExpressions" (list (dict "key" "app.kubernetes.io/component" "operator" "In" "values" $parts))) $all) }}
{{- end }}
{{- $nats := list (dict "podSelector" $pods.nats) }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "morava.name" (list $ "only-dns") }}
  labels: {{ include "morava.labels" (list $) }}
spec:
  podSelector: {{ toJson $all }}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
{{- include "morava.allow" (list $ "to-broker" $all "egress" $nats (list 4222)) }}
{{- include "morava.allow" (list $ "into-broker" $pods.nats "ingress" (list (dict "podSelector" $all)) (list 4222)) }}
{{- include "morava.allow" (list $ "to-nodes" $pods.nats "egress" $nats (list 6222)) }}
{{- include "morava.allow" (list $ "from-nodes" $pods.nats "ingress" $nats (list 6222)) }}
{{- if and $.Values.nats.url (not .broker) }}
{{- fail "with nats.url, networkPolicy.broker must say where that broker is" }}
{{- end }}
{{- include "morava.allow" (list $ "to-outside-broker" $all "egress" .broker list) }}
{{- include "morava.allow" (list $ "to-services" $pods.console "egress" (list (dict "podSelector" $pods.called)) (list 7600)) }}
{{- include "morava.allow" (list $ "from-callers" $pods.called "ingress" (append .clients (dict "podSelector" $pods.console)) (list 7600)) }}
{{- include "morava.allow" (list $ "from-pacs" $pods.gateway "ingress" .pacs (list 11112 7680)) }}
{{- include "morava.allow" (list $ "to-pacs" $pods.gateway "egress" .pacs list) }}
{{- include "morava.allow" (list $ "from-browsers" $pods.console "ingress" .browsers (list 7688)) }}
{{- include "morava.allow" (list $ "from-monitors" $all "ingress" .monitors (list 7700)) }}
{{- end }}
{{- end }}
