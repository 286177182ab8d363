apiVersion: v2
name: morava
description: Biomedical diagnosis and simulation as gRPC services over NATS. Research software, not a medical device.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
