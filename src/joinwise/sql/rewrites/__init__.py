"""One rewrite a file. Those that reshape the graph run in `sql/block.py`; the others, in `sql/joining.py`."""
