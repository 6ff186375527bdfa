"""Turns HTML, PDF and Word files into text. Runs in a child process: a malformed file can take any time or memory."""

import io

from hived.vaults.source import Unreadable

# Word writes a file that has a password in its old container format.
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


def html_to_markdown(html: str, limit: int) -> str:
    import markdownify

    markdown: str = markdownify.markdownify(
        html,
        heading_style="atx",
        strip=["a", "img"],
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
    )
    return markdown[:limit]


def word_to_markdown(data: bytes, limit: int) -> str:
    from xml.parsers.expat import ExpatError
    from zipfile import BadZipFile

    import mammoth

    if data.startswith(_OLD_OFFICE):
        raise Unreadable("It has a password, or is in Word's old format. Save it as .docx with no password.")
    # Pictures are never opened, and struck-out text is marked, since it often is a step that no longer applies.
    styles = "p[style-name='Title'] => h1:fresh\nstrike => del"
    try:
        result = mammoth.convert_to_html(io.BytesIO(data), style_map=styles, convert_image=lambda _: [])
    except (BadZipFile, ExpatError, OSError, KeyError, ValueError):
        raise Unreadable("It is damaged, or is not a Word document.") from None
    return html_to_markdown(result.value, limit)


def pdf_to_markdown(data: bytes, limit: int) -> str:
    """Each page is under a heading, so that a passage says which page it is from."""
    import pypdfium2

    pages, length = [], 0
    try:
        for number, page in enumerate(pypdfium2.PdfDocument(data), 1):
            # PDFium puts U+FFFE in place of a hyphen at the end of a line.
            text = page.get_textpage().get_text_range().replace("\ufffe", "-").strip()
            page.close()
            if text:
                pages.append(f"# Page {number}\n\n{text}")
            if (length := length + len(text)) > limit:
                break
    except pypdfium2.PdfiumError as error:
        locked = error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD
        raise Unreadable("It has a password." if locked else "It is damaged, or is not a PDF.") from None
    if not pages:
        raise Unreadable("It holds no text. If it is a scan, run OCR on it first.")
    return "\n\n".join(pages)[:limit]
