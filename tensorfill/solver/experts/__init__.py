"""Each expert fits cells and estimates cells, and the pipeline weighs them."""
