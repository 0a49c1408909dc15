"""Puts text that is not ours into a prompt's Markdown, where it stays text."""

import re


def fenced(text: str) -> str:
    """Text as a block of Markdown, whatever backticks it holds."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"
