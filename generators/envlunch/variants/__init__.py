"""Programs near a reference: the shortcuts that must fail, and the fair readings that must succeed."""
