"""The number formats that Excel's files give by an id alone."""

from peerveil.spreadsheets.sheet import formatted

# Ids 5 to 8, 42 and 44 show the currency of whoever opens the file, so they name none.
BUILT_IN = {
    1: "0",
    2: "0.00",
    3: "#,##0",
    4: "#,##0.00",
    9: "0%",
    10: "0.00%",
    11: "0.00E+00",
    12: "# ?/?",
    13: "# ??/??",
    **dict.fromkeys((5, 37), "#,##0_);(#,##0)"),
    **dict.fromkeys((6, 38), "#,##0_);[Red](#,##0)"),
    **dict.fromkeys((7, 39), "#,##0.00_);(#,##0.00)"),
    **dict.fromkeys((8, 40), "#,##0.00_);[Red](#,##0.00)"),
    **dict.fromkeys((41, 42), '_(* #,##0_);_(* (#,##0);_(* "-"_);_(@_)'),
    **dict.fromkeys((43, 44), '_(* #,##0.00_);_(* (#,##0.00);_(* "-"??_);_(@_)'),
    48: "##0.0E+0",
    49: "@",
    67: "0%",  # Thai
    68: "0.00%",
}


def number_type(code: str) -> type[float]:
    return float if code.lower() in ("", "general") else formatted(code)
