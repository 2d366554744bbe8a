"""Shows the comment at the end of a dataclass field as its description in the API reference."""

import griffe


class FieldComments(griffe.Extension):
    def on_attribute_instance(self, *, node, attr, agent, **_):
        comment = agent.code.splitlines()[node.end_lineno - 1].partition("  # ")[2]
        if comment and not attr.docstring:
            attr.docstring = griffe.Docstring(f"{comment[0].upper()}{comment[1:]}.", parent=attr)
