"""Finding masses in mammograms: preprocessing, segmentation, features, models and FROC."""
