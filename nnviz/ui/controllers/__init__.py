"""Objects that run training, stepping, jobs, lessons and recovery."""
