"""The versioned files: a job's cells, a data set and a model. Each is an `.npz` that lists its parts."""
