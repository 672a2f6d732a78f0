"""A notebook as one page of HTML that needs no network."""

import re
from typing import Any

from latex2mathml.converter import convert
from nbconvert import HTMLExporter
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

# nbconvert's page, without the scripts that it fetches, and with hidden code folded away.
TEMPLATE = """{% extends "lab/index.html.j2" %}
{% block html_head_js %}{% endblock %}
{% block jupyter_widgets %}{% endblock %}
{% block html_head_js_mathjax %}{% endblock %}
{% block html_head_js_mermaidjs %}{% endblock %}
{% block input_group %}{% if cell.metadata.get("jupyter", {}).get("source_hidden") %}
<details><summary>Code</summary>{{ super() }}</details>
{% else %}{{ super() }}{% endif %}{% endblock %}"""


class _Renderer(IPythonRenderer):
    """Formulas become MathML, which browsers set themselves. Links lead to the other pages."""

    def inline_math(self, body: str) -> str:
        return convert(body)

    def block_math(self, body: str) -> str:
        return convert(body, display="block")

    def link(self, text: str, url: str, title: str | None = None) -> str:
        url, pages = re.subn(r"^(\w+)\.ipynb", r"\1.html", url)
        if not pages and re.match(r"\w[^:]*$", url):  # the page is in build/, and the file is not
            url = f"../notebooks/{url}"
        return super().link(text, url, title)


class _Exporter(HTMLExporter):
    def markdown2html(self, source: str) -> str:  # type: ignore[override]
        return MarkdownWithMath(renderer=_Renderer(escape=False)).render(source)


def page_of(notebook: Any, title: str) -> str:
    """The page of a notebook that has no widgets left in it."""
    exporter = _Exporter(raw_template=TEMPLATE)
    return exporter.from_notebook_node(notebook, {"metadata": {"name": title}})[0]
