"""The job of `segcli measure`, and the audit that gives it a random sample."""
