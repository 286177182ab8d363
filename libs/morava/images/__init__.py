"""The Mammogram value, read from DICOM and picture files."""
