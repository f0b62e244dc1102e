"""Numerical pieces that several methods share."""
