"""The panels. Each is one module or subpackage, and imports no other panel."""
