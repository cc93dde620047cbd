"""Check Octave and MATLAB files by running their functions in Octave."""
