"""What every service shares: settings, logs, metrics, the broker, blobs, queues and the gRPC server."""
