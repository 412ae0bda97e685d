"""The pipeline's steps, free of Dagster. Assets and bulk commands both run these."""
