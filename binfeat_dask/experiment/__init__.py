"""What to run: the job, its pipelines and splits, their ids, and the tree of shared steps."""
