"""Tells code, documentation and data apart, by a file's name and first line."""

import posixpath

from taskmill.schemas.workspace import Entry

COMMENT_SIGNS = {  # of code, by suffix
    **dict.fromkeys((".c", ".cc", ".cpp", ".go", ".h", ".java", ".php", ".rs"), "//"),
    **dict.fromkeys((".cjs", ".js", ".jsx", ".mjs", ".ts", ".tsx"), "//"),
    **dict.fromkeys((".lua", ".sql"), "--"),
    **dict.fromkeys((".awk", ".bash", ".jq", ".pl", ".py", ".pyi", ".rb", ".sed", ".sh", "Makefile"), "#"),
}
CODE_SUFFIXES = tuple(sorted(COMMENT_SIGNS))
DOC_SUFFIXES = (".md", ".rst", ".adoc")

_DOC_NAMES = ("README", "CHANGELOG", "CHANGES", "HISTORY", "NEWS", "NOTES", "USAGE")


def is_code(path: str, entry: Entry | None) -> bool:
    return bool(
        entry and entry.kind == "file" and (path.endswith(CODE_SUFFIXES) or entry.data.startswith(b"#!"))
    )


def is_doc(path: str) -> bool:
    return path.endswith(DOC_SUFFIXES) or posixpath.basename(path).partition(".")[0].upper() in _DOC_NAMES
