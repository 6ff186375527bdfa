"""Turns an agent's run into a few short statements.

    messages -> events -> steps and problems -> fixes -> findings

`rules` does the last part with no model. `endpoint` asks the operator's model instead, and `grounding` holds its
answer to the same evidence.
"""
