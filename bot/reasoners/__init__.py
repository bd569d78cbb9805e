"""Reasoners only propose. They hold no tool, client of a source, or store."""
