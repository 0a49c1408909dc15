"""The build machinery that every family shares: plan shards, run them, checkpoint them, select tasks."""
