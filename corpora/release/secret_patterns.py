"""Recognises credentials, by a file's name and by what it holds. It errs towards finding one."""

import math
import posixpath
import re
from collections import Counter
from fnmatch import fnmatchcase

IN_A_SETTING = "a password or key in a setting"

_NAMES = (
    *(".env", ".env.*", ".env-*", "*.env", ".envrc", ".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass"),
    *(".htpasswd", ".git-credentials", ".dockercfg", ".boto", ".s3cfg", ".my.cnf"),
    *("kubeconfig", "*.kubeconfig"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.ppk"),
    *("*.jks", "*.keystore", "*.kdbx", "*.tfstate", "*.tfstate.*", "*.tfvars", "credentials", "secrets"),
    *(
        f"{stem}.{suffix}"
        for stem in ("credentials", "secret", "secrets")
        for suffix in ("json", "y*ml", "toml", "ini", "txt")
    ),
)
_FOLDERS = {".git", ".hg", ".svn", ".ssh", ".aws", ".gnupg", ".kube", ".docker", ".secrets"}

# Each starts with a literal, which lets a search skip quickly through large files.
_SHAPES = {
    "a private key": rb"-----BEGIN [A-Z0-9 ]*PRIVATE KEY|PuTTY-User-Key-File-\d|AGE-SECRET-KEY-1[A-Z0-9]{50}",
    "an AWS key": rb"A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9])",
    "a GitHub token": rb"gh[pousr]_[A-Za-z0-9]{30}|github_pat_\w{30}",
    "a GitLab token": rb"glpat-[\w-]{20}",
    "a Slack token": rb"xox[abeprs]-[A-Za-z0-9-]{10}|hooks\.slack\.com/services/T\w+/B\w+/\w{20}",
    "a Google key": rb"AIza[\w-]{35}",
    "a Hugging Face token": rb"hf_(?<!\whf_)[A-Za-z0-9]{34}",
    "a payment key": rb"k_live_[A-Za-z0-9]{16}",
    "a model provider's key": rb"sk-(?<![\w-]sk-)(?=[\w-]{0,200}[A-Z])(?=[\w-]{0,200}\d)[\w-]{32}",
    "a package registry's token": rb"pypi-AgE[\w-]{40}|npm_[A-Za-z0-9]{36}",
    "a signed web token": rb"eyJ[\w-]{10,2000}\.eyJ[\w-]{10,8000}\.[\w-]{16}",
}
_PATTERNS = [(name, re.compile(part)) for name, shape in _SHAPES.items() for part in shape.split(b"|")]
_IN_ADDRESS = re.compile(rb"://[^\s:/@\"']{0,100}:([^\s/@\"']{4,200})@[\w.-]")
_ASSIGNED = re.compile(
    rb"(?:passw(?:or)?d|secret|token|api[_-]?key|access[_-]?key|private[_-]?key)(?:_?key)?"
    rb"[\"']?[ \t]{0,8}[:=][ \t]{0,8}"
    rb"(?:[\"']([^\s\"']{8,200})[\"']|([\w+/=!@#%^&*-]{8,200})[ \t]*\r?$)",
    re.IGNORECASE | re.MULTILINE,
)
_PLACEHOLDER = re.compile(
    rb"^[$<{%\[]|^(?:pass(?:word|wd)?|secret|pwd)$"
    rb"|example|changeme|placeholder|your[_-]|xxx|\*\*\*",
    re.IGNORECASE,
)
_MIN_BITS_PER_CHARACTER = 2.7


def is_secret_path(path: str) -> bool:
    """Whether such a name or folder usually holds credentials, or a repository's history."""
    *folders, name = posixpath.normpath(path).lower().split("/")
    return bool(_FOLDERS.intersection([*folders, name])) or any(fnmatchcase(name, glob) for glob in _NAMES)


def find_secret(content: str | bytes) -> str | None:
    """What type of secret the content seems to hold, such as "a private key". Never the secret itself."""
    data = content.encode(errors="replace") if isinstance(content, str) else content
    for name, pattern in _PATTERNS:
        if pattern.search(data):
            return name
    if any(not _PLACEHOLDER.search(match[1]) for match in _IN_ADDRESS.finditer(data)):
        return "a password in an address"
    if any(_looks_random(match[1] or match[2]) for match in _ASSIGNED.finditer(data)):
        return IN_A_SETTING
    return None


def _looks_random(value: bytes) -> bool:
    """Whether a value mixes letters and digits with high entropy, unlike a name or a placeholder."""
    if _PLACEHOLDER.search(value) or not (re.search(rb"\d", value) and re.search(rb"[A-Za-z]", value)):
        return False
    shares = [count / len(value) for count in Counter(value).values()]
    return -sum(share * math.log2(share) for share in shares) >= _MIN_BITS_PER_CHARACTER
