"""Saved results, paper accounts and trained models."""
