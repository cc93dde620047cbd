function nnviz_serve()
  % Evaluate each request on stdin, and write its `results` to stderr as one line of JSON.
  % A request is its length in bytes as 10 digits, then Octave code. stdout is left to the student's code.
  crash_dumps_octave_core(false);
  warning('off', 'all');
  while true
    header = fread(stdin, [1, 10], 'char=>char');
    if numel(header) < 10
      return
    end
    code = fread(stdin, [1, str2double(header)], 'char=>char');
    try
      reply = ['"results":', encode_value(evaluate_request(code))];
    catch failure
      reply = ['"error":', encode_value({failure.message, failure.identifier})];
    end
    fputs(stderr, ["\nnnviz reply {", reply, "}\n"]);
  end
end

function results = evaluate_request(code)
  results = {};
  eval(code);
end

function text = encode_value(value)
  if ischar(value)
    text = ['{"text":"', sprintf('%02x', double(value)), '"}'];
  elseif (isnumeric(value) || islogical(value)) && numel(value) <= 100000
    value = full(double(value));
    value(imag(value) ~= 0) = NaN;
    text = ['{"shape":"', sprintf('%d ', size(value)), '","values":"', sprintf('%.17g ', real(value)), '"}'];
  elseif iscell(value)
    items = cellfun(@(item) [encode_value(item), ','], value, 'UniformOutput', false);
    text = ['[', items{:}, 'null]'];
  elseif isstruct(value) && isscalar(value)
    text = ['{"fields":', encode_value([fieldnames(value), struct2cell(value)]'), '}'];
  else
    text = 'null';
  end
end
