from decimal import Decimal

import pytest

from peerveil.spreadsheets.reader import ReadOptions, read_table

BRAZIL = "bcb_ifdata_resumo_2019-06.csv"


@pytest.mark.parametrize(
    ("file", "options", "key", "column", "rows", "first"),
    [
        ("uk_gender_pay_gap_2021.csv", {}, "EmployerId", "DiffMeanHourlyPercent", 10_498, "8.5"),
        ("sp500_financials.csv", {}, "Symbol", "Market Cap", 503, "92293693440"),
        ("seattle_building_energy_2016.csv", {}, "OSEBuildingID", "PropertyGFAParking", 3376, "0"),
        ("seattle_building_energy_2016.csv", {}, "OSEBuildingID", "PropertyGFATotal", 3376, "88434"),
        (BRAZIL, {}, "Código", "Número de Agências", 1329, "4726"),
        (BRAZIL, {"blank": ["NI"]}, "Código", "Ativo Total", 1329, "1542627258"),
        ("ato_corporate_tax_2023-24.xlsx", {}, "Name", "Total income $", 4198, "159074147"),
        ("apra_super_funds_2025-12.xlsx", {"blank": ["*"]}, "ABN", "Median member age", 74, "40"),
        ("heart_disease.csv", {}, "site", "chol", 920, "233"),
        ("diabetes_130_hospitals.csv.gz", {}, "race", "num_lab_procedures", 101_766, "41"),
    ],
)
def test_published_tables_are_read(real_data, file, options, key, column, rows, first):
    table = read_table(real_data / file, ReadOptions(**options), [key, column])
    assert (len(table), table.values(column)[0]) == (rows, Decimal(first))


def test_the_brazilian_rows_add_up_to_the_footers_total(real_data):
    table = read_table(real_data / BRAZIL, expect=["Código"])
    assert len(table.left_out) == 40
    assert sum(table.numbers("Número de Agências")) == 17_228 + 4_801
