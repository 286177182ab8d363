{{- range list "gateway" "optimizer" "simulation" "tables" }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "morava.name" (list $ .) }}
  labels: {{ include "morava.labels" (list $ .) }}
spec:
  selector: {{ include "morava.labels" (list $ .) }}
  ports: [{name: grpc, port: 7600}, {name: metrics, port: 7700}]
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "morava.name" (list $ "dicom") }}
  labels: {{ include "morava.labels" (list $ "gateway") }}
  annotations: {{ toJson .Values.gateway.dicom.annotations }}
spec:
  type: {{ .Values.gateway.dicom.type }}
  {{- if ne .Values.gateway.dicom.type "ClusterIP" }}
  # Keeps the sender's address, which the network policy goes by.
  externalTrafficPolicy: Local
  {{- end }}
  selector: {{ include "morava.labels" (list $ "gateway") }}
  ports: [{name: dicom, port: 11112}, {name: dicomweb, port: 7680}]
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "morava.name" (list $ "console") }}
  labels: {{ include "morava.labels" (list $ "console") }}
spec:
  selector: {{ include "morava.labels" (list $ "console") }}
  ports: [{name: https, port: 7688, appProtocol: https}]
{{- with .Values.console.ingress }}
{{- if .enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "morava.name" (list $ "console") }}
  labels: {{ include "morava.labels" (list $ "console") }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  tls:
    - hosts: {{ toJson $.Values.console.hosts }}
      secretName: {{ required "console.ingress.tlsSecret must name the certificate for console.hosts" .tlsSecret | quote }}
  rules:
    {{- range $.Values.console.hosts }}
    - host: {{ . | quote }}
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: {{ include "morava.name" (list $ "console") }}, port: {name: https}}}}
    {{- end }}
{{- end }}
{{- end }}
