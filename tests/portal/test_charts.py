from datetime import UTC, date, datetime, timedelta

import pytest
from django.template import engines
from django.utils import timezone, translation

from core.charts import Chart, Period, Series
from core.figures import Figures

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("values", "written"),
    [
        ([0, 3, 12000], ["0", "3", "12,000"]),
        ([0.00083, 0.0002], ["0.000830", "0.000200"]),
        ([1.5, 0.256], ["1.50", "0.26"]),
        ([5000.25, 0.001, 0, -0.001], ["5,000.2", "< 0.1", "0", "> -0.1"]),
    ],
)
def test_something_is_never_written_as_nothing(values, written):
    assert list(map(Figures.fitting(values).write, values)) == written


@pytest.mark.parametrize(
    ("last", "period", "bars", "last_start"),
    [
        ("2024-11-30", "day", 1, "2024-11-30"),
        ("2025-03-02", "day", 93, "2025-03-02"),
        ("2025-03-03", "month", 5, "2025-03-01"),
        ("2029-10-31", "month", 60, "2029-10-01"),
        ("2029-11-01", "year", 6, "2029-01-01"),
    ],
)
def test_a_longer_time_has_longer_bars(last, period, bars, last_start):
    span = date(2024, 11, 30), date.fromisoformat(last)
    starts = Period.fitting(*span).starts(*span)
    assert (Period.fitting(*span), len(starts), str(starts[-1])) == (period, bars, last_start)


def test_times_and_numbers_are_in_the_readers_zone_and_language():
    chart = Chart("c", "Power", "W", [NOON, NOON + timedelta(seconds=5)], [Series("gpu01", [1234.5, None])])
    with translation.override("pt-br"), timezone.override("Asia/Tokyo"):
        assert list(chart.rows()) == [
            ("1 de Março de 2026 21:00:00", ["1.234,5"]),
            ("1 de Março de 2026 21:00:05", [None]),
        ]
        assert chart.data()["zone"] == "Asia/Tokyo"


def test_a_bar_keeps_its_date_in_every_zone_and_has_a_total():
    days = [date(2026, 3, 1), date(2026, 3, 2)]
    chart = Chart("c", "Cores", "", days, [Series("a", [1, None]), Series("b", [2, None])], Period.DAY)
    with timezone.override("Pacific/Honolulu"):
        assert list(chart.rows()) == [("March 1, 2026", ["1", "2", "3"]), ("March 2, 2026", [None, None, None])]


def test_a_series_must_fit_the_times():
    with pytest.raises(ValueError, match="one value for each time"):
        Chart("c", "Power", "W", [NOON], [Series("gpu01", [1, 2])])


def test_the_table_tells_a_gap_from_zero_and_keeps_names_as_text():
    chart = Chart("c", "<i>", "<u>", [NOON], [Series("</script><b>", [0]), Series("b", [None])])
    page = engines["django"].from_string("{% chart chart %}").render({"chart": chart})
    assert "<td>0</td><td>No data</td>" in page
    assert not any(tag in page for tag in ("<i>", "<u>", "<b>"))
