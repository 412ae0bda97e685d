"""Calling vendors over HTTP."""
