function g = sigmoidGradient(z)
  % Used where the student's directory has no sigmoidGradient.m.
  g = 1 ./ (2 + 2 * cosh(z));
end
