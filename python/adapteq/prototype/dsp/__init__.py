"""The estimators that several equalizers share."""
