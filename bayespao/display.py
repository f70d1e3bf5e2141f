"""How results show in a terminal and in a notebook."""

from html import escape


class Summary:
    """Base of results that show as a title over a table of labelled facts."""

    def facts(self) -> dict[str, str]:
        """Return the rows of the table, as plain text."""
        raise NotImplementedError

    def __repr__(self) -> str:
        facts = self.facts()
        width = max(map(len, facts))
        indent = "\n" + " " * (width + 4)
        rows = (f"  {k:<{width}}  {indent.join(v.splitlines())}" for k, v in facts.items())
        return "\n".join([type(self).__name__, *rows])

    def _repr_html_(self) -> str:
        left = "text-align:left;vertical-align:top;white-space:pre-wrap"
        rows = "".join(
            f'<tr><th style="{left}">{escape(label)}</th>'
            f'<td style="{left}"><code style="{left}">{escape(text)}</code></td></tr>'
            for label, text in self.facts().items()
        )
        # MathJax leaves <code> alone, so a name such as $x$ stays text.
        return f"<table><caption>{type(self).__name__}</caption>{rows}</table>"
