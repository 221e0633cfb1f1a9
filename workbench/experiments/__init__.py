"""Experiments: resumable grids of runs, and the statistics that compare methods."""
