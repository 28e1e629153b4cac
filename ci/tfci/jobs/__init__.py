"""Jobs: each turns a project and its settings into a plan."""
