"""The names of a store's files and folders, beside its tables and sub-stores."""

CODEBOOKS, SCORES, CACHE = "codebooks", "existing_scores", "cache"
SUMMARY, IMPORTANCE, MODELS, REPORT = "summary.parquet", "importance", "models", "report.html"
# What is worked out from the results, and would outlive them.
DERIVED = (SUMMARY, IMPORTANCE, MODELS, REPORT)
# Matches any digest in a file's name.
ANY_ID = "[0-9a-f]" * 16
