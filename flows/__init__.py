"""Prefect flows and tasks, kept thin. The only package that imports Prefect."""
