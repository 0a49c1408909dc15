"""What is asked of a corpus before a run: personal data, twins across splits, overlap and licences."""
