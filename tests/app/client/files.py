from pathlib import Path

import openpyxl


def write(files, root="."):
    """Makes each file of {relative path: bytes or text}."""
    for name, content in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def write_xlsx(path, sheets):
    """From {sheet: rows}. A cell may be (value, number format)."""
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "Hidden" else "visible"
        for y, row in enumerate(rows, 1):
            for x, cell in enumerate(row, 1):
                value, number_format = cell if isinstance(cell, tuple) else (cell, None)
                written = sheet.cell(y, x, value)
                written.number_format = number_format or written.number_format
    workbook.save(path)
