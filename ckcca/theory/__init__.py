"""Exponents and explicit bounds, as plain functions of numbers."""
