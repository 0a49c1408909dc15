"""The grader of tasks whose spec has version 1. No build makes them, and their scores must not change."""
