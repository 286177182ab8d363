"""DICOM, DICOMweb and gRPC in; studies assembled; results out."""
