"""The functions of `poolwise.plan`."""
