"""Posteriors, the PAC-Bayes bound and the learners, for any structured problem."""
