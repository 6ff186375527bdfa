"""Makes small PDF and Word files."""

import io

import docx
from matplotlib import rc_context
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure


def pdf(*pages):
    file = io.BytesIO()
    with rc_context({"pdf.fonttype": 42}), PdfPages(file) as document:
        for text in pages:
            figure = Figure()
            figure.text(0.1, 0.5, text)
            document.savefig(figure)
    return file.getvalue()


def word(*paragraphs, table=()):
    """A paragraph is a text, or a text and the name of its style."""
    document, file = docx.Document(), io.BytesIO()
    for paragraph in paragraphs:
        document.add_paragraph(*([paragraph] if isinstance(paragraph, str) else paragraph))
    if table:
        for row, texts in zip(document.add_table(len(table), len(table[0])).rows, table, strict=True):
            for cell, text in zip(row.cells, texts, strict=True):
                cell.text = text
    document.save(file)
    return file.getvalue()
