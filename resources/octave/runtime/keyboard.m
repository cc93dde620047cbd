function varargout = keyboard(varargin)
  % Replaces Octave's function, which would read nnviz's requests from stdin.
  error('nnviz:input', 'keyboard');
end
