"""From a question, or a project to resume, to a payload."""
