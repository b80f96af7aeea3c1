"""SQL as tokens: what can be known without a catalogue, and the parser."""
