"""The one table of an .xlsx workbook, as TSV, so that it takes the same way as every other file."""

import csv
import datetime
import io
import zipfile
from xml.parsers import expat

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from heldout_scoring.errors import Fault, InvalidInput
from heldout_scoring.reading.faults import some
from heldout_scoring.reading.limits import MIB, Limits

DAMAGED = Fault("The workbook is damaged.", "Save it again, or save the table as CSV.")
# Far more than any spreadsheet program writes. It keeps a cell's address small enough for the parser.
LONGEST_ADDRESS = 11


def workbook_as_tsv(data: bytes, archive: zipfile.ZipFile, limits: Limits) -> bytes:
    try:
        _Survey(limits).check(archive)
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
            sheets = {
                sheet.name: workbook.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(
                    skip_empty_area=False, preserve_errors=True
                )
                for sheet in workbook.sheets_metadata
                if sheet.visible == SheetVisibleEnum.Visible
            }
    except (CalamineError, expat.ExpatError, LookupError, OverflowError) as error:
        raise InvalidInput(DAMAGED) from error
    except BaseException as error:
        # A panic in the parser is no Exception, and its class cannot be imported.
        if type(error).__name__ == "PanicException":
            raise InvalidInput(DAMAGED) from error
        raise
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(map(_cell_text, row) for row in _only_table(sheets))
    return text.getvalue().encode("utf-8-sig")


def _only_table(sheets: dict[str, list[list]]) -> list[list]:
    """Sheets of notes are passed over. Two sheets of numbers leave no way to choose."""
    filled = [name for name, rows in sheets.items() if rows]
    tables = [name for name in filled if any(type(cell) is float for row in sheets[name] for cell in row)]
    names = tables or filled
    if len(names) > 1:
        cause = f"The workbook has {len(names)} sheets that could be the table: {some(names)}."
        raise InvalidInput(Fault(cause, "Keep only one, or save it as CSV."))
    return sheets[names[0]] if names else []


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        # A workbook stores the id 7 as 7.0.
        return repr(cell).removesuffix(".0")
    if isinstance(cell, datetime.date):
        return cell.isoformat()
    return str(cell)


class _Survey:
    """Streams through a workbook to learn how much memory it would take, before the parser takes it.

    The parser fills the rectangle from A1 to the farthest cell, and copies a shared text into each cell
    that uses it. The sizes that a workbook declares may be absent or wrong.
    """

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.earlier_cells = self.text_cells = self.longest_text = 0
        self.row = self.column = self.height = self.width = self.text = 0

    def check(self, archive: zipfile.ZipFile) -> None:
        for member in archive.infolist():
            self.earlier_cells += self.height * self.width
            self.row = self.column = self.height = self.width = 0
            parser = expat.ParserCreate()
            parser.StartElementHandler = self._element
            parser.StartDoctypeDeclHandler = self._refuse_doctype
            if "sharedstrings" in member.filename.lower():
                parser.CharacterDataHandler = self._shared_text
            with archive.open(member) as stream:
                is_xml = member.filename.lower().endswith(".xml") or b"<sheetData" in stream.peek(512)
                while chunk := stream.read(MIB):
                    if is_xml:
                        parser.Parse(chunk)
        self.limits.check_bytes(self.text_cells * self.longest_text, "The workbook's text")

    def _element(self, name: str, attributes: dict[str, str]) -> None:
        name = name.rpartition(":")[2]
        if name == "c":
            self._move_to(attributes.get("r"))
            self.text_cells += attributes.get("t") == "s"
        elif name in ("v", "is"):
            if self.row > self.height or self.column > self.width:
                self._grow()
        elif name == "row":
            self.row, self.column = int(attributes.get("r", self.row + 1)), 0
        elif name == "si":
            self.text = 0
        elif name == "sst":
            self.limits.check_cells(int(attributes.get("uniqueCount", 0)), "The workbook")

    def _move_to(self, address: str | None) -> None:
        if address is None:
            self.column += 1
            return
        if len(address) > LONGEST_ADDRESS:
            raise InvalidInput(DAMAGED)
        letters = address.rstrip("0123456789")
        self.row, self.column = int(address[len(letters) :]), 0
        for letter in letters.upper():
            self.column = self.column * 26 + ord(letter) - ord("@")

    def _grow(self) -> None:
        self.height, self.width = max(self.height, self.row), max(self.width, self.column)
        # The header and the ids are not cells of the table.
        cells = self.earlier_cells + max(self.height - 1, 1) * max(self.width - 1, 1)
        subject = f"The workbook, which reaches row {self.height:,} and column {self.width:,},"
        self.limits.check_cells(cells, subject)

    def _shared_text(self, text: str) -> None:
        self.text += len(text)
        self.longest_text = max(self.longest_text, self.text)

    def _refuse_doctype(self, *_: object) -> None:
        raise InvalidInput(DAMAGED)
