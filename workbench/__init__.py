"""Convex metric learning with certificates."""
