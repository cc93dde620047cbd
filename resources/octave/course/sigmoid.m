function g = sigmoid(z)
  % Used where the student's directory has no sigmoid.m.
  g = 1 ./ (1 + exp(-z));
end
