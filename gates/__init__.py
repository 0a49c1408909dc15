"""One small function per gate: a candidate in, evidence or a rejection out."""
