"""Keeping a store sound: backups, compaction, retention, checks and rollbacks."""
