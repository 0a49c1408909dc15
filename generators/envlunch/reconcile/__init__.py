"""The kind `reconcile`: mend a pipeline whose silent faults mask one another."""
