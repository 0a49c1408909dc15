"""What the deep kinds of task share: their source, their documents, their handbook and their candidate."""
