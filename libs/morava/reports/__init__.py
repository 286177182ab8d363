"""Results for people: pictures, plots and DICOM objects."""
