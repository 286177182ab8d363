"""A study's report as DICOM objects that join the study."""
