function events = nnviz_record(index, value)
  % Append (index, value) to the trace. With no arguments, return the trace and empty it.
  persistent trace = {};
  if nargin == 0
    events = trace;
    trace = {};
  elseif numel(trace) < 20000
    trace(end + 1:end + 2) = {index, value};
  end
end
