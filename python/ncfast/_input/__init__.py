"""From data as people hold it to what the core reads. Nothing here knows of estimators."""
