"""Runs builds: the Prefect flows and tasks, and the worker processes. Nothing else imports Prefect."""
