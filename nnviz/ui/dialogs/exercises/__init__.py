"""The dialogs that create exercises for a class and grade its submissions."""
