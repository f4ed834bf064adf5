from peerveil.spreadsheets.loading import load


def test_numbers_keep_their_formats_and_hidden_columns_are_known(workbook):
    codes = ["0%", "#,##0", "[$$-409]#,##0", '#,##0 "kEUR"', "00.00", "General"]

    def edit(sheet):
        for cell, code in zip(sheet[1], codes, strict=True):
            cell.number_format = code
        sheet.column_dimensions.group("B", "C", hidden=True)

    [sheet] = load(workbook(edit, Data=[[1.5] * 6]), None, None)
    assert sheet.rows == [[1.5] * 6]
    assert [getattr(cell, "format", "General") for cell in sheet.rows[0]] == codes
    assert sheet.hidden_columns == {1, 2}
