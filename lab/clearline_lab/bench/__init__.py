"""Measuring speed, latency and memory."""
