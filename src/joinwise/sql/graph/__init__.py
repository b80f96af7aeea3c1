"""Each SELECT as a join graph, and a chosen join tree as a physical plan."""
