"""What the blocks with a quadratic form share: their atoms, and their passes over the pairs."""
