"""Pictures of a graph. `scene` settles what the figure and the report both draw."""
