"""The child process and the training loop that runs in it. No Qt."""
