"""Real brokers, services and DICOM peers for tests and benchmarks, all on loopback."""
