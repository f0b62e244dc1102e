"""The folder of Parquet tables that a run writes."""
