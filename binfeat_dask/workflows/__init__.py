"""A run from start to end: plan, cluster, store, and what the user is told."""
