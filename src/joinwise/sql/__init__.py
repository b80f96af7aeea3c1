"""From SQL text to join graphs, and from join trees back to SQL text."""
