"""Turns an agent's run into a few short memories, by quoting it.

    messages -> events -> problems (a request, its steps, and what was said) -> findings

`rules` does the last part with no model. `endpoint` asks the operator's model instead, and `grounding` holds its
answer to the same evidence. Only `operations` and `endpoint` do I/O.
"""
