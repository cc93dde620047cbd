"""The network diagram, with its context menu and weight editor."""
