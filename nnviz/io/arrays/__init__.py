"""Readers of named arrays: MATLAB, Octave, HDF5, numpy and typed literals."""
