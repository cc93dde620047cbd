"""The code checker: finds the functions in a student's program, checks them, and locates faults."""
