"""Makes workbooks: with openpyxl, or as XML, which can be far larger or stranger than a library would write."""

from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook

MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def workbook(*sheets):
    book = Workbook()
    book.remove(book.active)
    for number, rows in enumerate(sheets, 1):
        sheet = book.create_sheet(f"S{number}")
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    book.save(out := BytesIO())
    return out.getvalue()


def archive(members):
    with ZipFile(out := BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as zipped:
        for name, text in members.items():
            zipped.writestr(name, text)
    return out.getvalue()


def ods(*sheets):
    tables = "".join(f'<table:table table:name="S{n}">{rows}</table:table>' for n, rows in enumerate(sheets, 1))
    content = f"""<office:document-content xmlns:office="o" xmlns:table="t" xmlns:text="x"><office:body>
        <office:spreadsheet>{tables}</office:spreadsheet></office:body></office:document-content>"""
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return archive({"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def ods_row(*texts, after=0, rows=1, columns=1):
    """`after` empty cells come first. The row stands for `rows`, and each text for `columns`."""
    cell = f'<table:table-cell table:number-columns-repeated="{columns}" office:value-type="string">'
    cells = f'<table:table-cell table:number-columns-repeated="{after}"/>' * bool(after)
    cells += "".join(f"{cell}<text:p>{text}</text:p></table:table-cell>" for text in texts)
    return f'<table:table-row table:number-rows-repeated="{rows}">{cells}</table:table-row>'


def ods_with_stray_cell(row=1_048_000, column=61):
    gap = ods_row(after=column, rows=row - 3)
    return ods_row("id", "text") + ods_row("1", "a") + gap + ods_row("x", after=column - 1)


def xlsx(rows, shared=""):
    def link(kind, target):
        return f'<Relationships><Relationship Id="r1" Type="{LINKS}/{kind}" Target="{target}"/></Relationships>'

    sheets = '<sheets><sheet name="S1" sheetId="1" r:id="r1"/></sheets>'
    return archive(
        {
            "_rels/.rels": link("officeDocument", "xl/workbook.xml"),
            "xl/workbook.xml": f'<workbook {MAIN} xmlns:r="{LINKS}">{sheets}</workbook>',
            "xl/_rels/workbook.xml.rels": link("worksheet", "worksheets/sheet1.xml"),
            "xl/worksheets/sheet1.xml": f"<worksheet {MAIN}><sheetData>{rows}</sheetData></worksheet>",
            "xl/sharedStrings.xml": f"<sst {MAIN}><si><t>{shared}</t></si></sst>",
        }
    )


def xlsx_row(*texts, at=""):
    """`at` is the first cell's address. Without it the row follows the last."""
    places = [f' r="{at}"' * bool(at), *[""] * len(texts)]
    cell = '<c{} t="inlineStr"><is><t xml:space="preserve">{}</t></is></c>'
    return f"<row>{''.join(map(cell.format, places, texts))}</row>"


SHARED_ROW = '<row><c t="s"><v>0</v></c></row>'
