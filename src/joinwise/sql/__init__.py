"""From SQL text to plans that rules transform, and back to SQL text. `analysis` is the way in."""
