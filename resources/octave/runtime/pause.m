function pause(varargin)
  % Replaces Octave's function, so that a check does not wait for a key.
end
