"""Query results: their records, their cell values, and how an agent sees them."""
