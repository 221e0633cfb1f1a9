"""The exact oracles. Each proves how low a gradient can go, with its own rounding paid for."""
