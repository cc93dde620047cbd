function varargout = input(varargin)
  % Replaces Octave's function, which would read nnviz's requests from stdin.
  error('nnviz:input', 'input');
end
