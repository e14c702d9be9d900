from datetime import datetime

import pytest

from linker.tables.xlsx.number_formats import shown


@pytest.mark.parametrize(
    ("number", "code", "text"),
    [
        (42, "000000", "000042"),
        (1234567, "000000", "1234567"),
        (12345678, r"000\-00\-0000", "012-34-5678"),
        (0.15, "0%", "15%"),
        (0.07, "0.0%", "7.0%"),
        (0.1234, "0%", "12.34%"),
        (-1234.5, "#,##0.00;[Red]-#,##0.00", "-1234.50"),
        (2.5, '0.0" mg"', "2.5 mg"),
        (0.123456, "0.00", "0.123456"),
        (12345.678, "0.00E+00", "12345.678"),
        (1500, '0,"k"', "1500"),
        (45000, "dd.mm.yyyy", "15.03.2023"),
        (45000.5, "dd.mm.yyyy hh:mm", "15.03.2023 12:00"),
        (45000.5, "dd.mm.yyyy", "2023-03-15 12:00:00"),
        (45000, "d-mmm-yy", "2023-03-15 00:00:00"),
        (45000, "mm-dd-yy", "2023-03-15 00:00:00"),
        (0.5, "hh:mm", "12:00"),
        (1.5, "[h]:mm", "36:00"),
        (20240115, "dd.mm.yyyy", "20240115"),
        (0, "dd.mm.yyyy", "0"),
    ],
)
def test_a_value_is_shown_by_its_format_and_never_rounded(number, code, text):
    assert str(shown(number, code, datetime(1899, 12, 30))) == text
