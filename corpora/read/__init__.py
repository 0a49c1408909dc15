"""Reads a version: its tasks, assets, rejections and statistics."""
