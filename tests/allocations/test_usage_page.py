from datetime import UTC, date, datetime, timedelta

import pytest
from django.utils import timezone

from accounts.models import User
from allocations.ledger.days import bounds, site_today
from tests.ledger import enter, record

DAY = date(2020, 3, 10)
MARCH = {"start": "2020-03-01", "end": "2020-03-31"}


@pytest.fixture
def use(login, cluster, people):
    def use(cores, gpus=0, day=DAY, partition="batch", user=people.student):
        held = {"cpus": cores // 2, "gpus": gpus, "partition": partition, "owner": user.username}
        halves = (held, held | {"cpus": cores - cores // 2, "gpus": 0})
        enter(cluster, *(record(bounds(day, day)[0], 1, **half) for half in halves))

    return use


@pytest.fixture
def shown(people, as_user):
    client = as_user(people.admin)
    return lambda **query: client.get("/usage/", MARCH | query).context


@pytest.mark.parametrize(
    ("seconds", "unit", "figure"),
    [
        (1, "Core-seconds", "1"),
        (59, "Core-seconds", "59"),
        (90, "Core-minutes", "1.50"),
        (3600, "Core-hours", "1"),
        (4_000_000_000, "Core-hours", "1,111,111.1"),
    ],
)
def test_the_unit_fits_the_use(use, shown, seconds, unit, figure):
    use(seconds)
    page = shown()
    (chart,) = page["charts"]
    column = page["totals"].columns["cores"]
    assert (chart.unit, dict(chart.rows())["March 10, 2020"]) == (unit, [figure])
    assert (column.unit.name, column.total, page["rows"][0].figures[0]) == (unit, figure, figure)


def test_cores_and_gpus_each_have_their_unit_and_a_little_is_not_nothing(use, shown, people):
    use(36_000_000, gpus=20)
    use(2, user=people.teammate)
    page = shown()
    assert [chart.unit for chart in page["charts"]] == ["Core-hours", "GPU-seconds"]
    assert [row.figures[:2] for row in page["rows"]] == [["10,000.0", "20"], ["< 0.1", "0"]]


def test_the_csv_and_the_api_stay_in_hours(use, people, as_user, api):
    use(36, gpus=18)
    lines = as_user(people.admin).get("/usage/", MARCH | {"csv": 1}).getvalue().decode("utf-8-sig").splitlines()
    assert (",".join(lines[0].split(",")[:4]), lines[1].split(",")[2:4]) == (
        '"day","person","core_hours","gpu_hours"',
        ["0.01", "0.005"],
    )
    (line,) = api(people.admin).get("/api/v1/usage/", MARCH).json()["results"]
    assert (line["core_hours"], line["gpu_hours"]) == (0.01, 0.005)


@pytest.mark.parametrize(
    ("later", "period", "values"),
    [
        (date(2020, 3, 13), "day", [3, 0, 0, 4]),
        (date(2020, 7, 1), "month", [3, 0, 0, 0, 4]),
        (date(2025, 3, 1), "year", [3, 0, 0, 0, 0, 4]),
    ],
)
def test_the_days_with_use_decide_the_length_of_a_bar(use, shown, later, period, values):
    use(1)
    use(2, partition="gpu")
    use(4, day=later)
    use(0, day=date(2001, 1, 1))
    (chart,) = shown(start="0001-01-01", end="9999-12-31")["charts"]
    assert (chart.period, chart.series[0].values) == (period, values)


def test_an_idle_day_is_zero_and_one_yet_to_come_is_a_gap(use, shown):
    today, day = site_today(), timedelta(days=1)
    use(5, day=today - day)
    (chart,) = shown(start=today - 2 * day, end=today + 2 * day)["charts"]
    assert (chart.series[0].values[:2], chart.series[0].values[-1]) == ([0, 5], None)


def test_a_reader_west_of_the_site_sees_its_newest_day(use, people, as_user, monkeypatch):
    use(5)
    User.objects.filter(pk=people.student.pk).update(time_zone="Pacific/Honolulu")
    monkeypatch.setattr(timezone, "now", lambda: datetime(2020, 3, 10, 2, tzinfo=UTC))
    assert as_user(people.student).get("/usage/").context["totals"].columns["cores"].total == "5"


def test_gpus_that_were_not_recorded_are_not_charted_as_unused(use, shown, cluster):
    use(2, gpus=5)
    use(2, gpus=3, day=DAY + timedelta(days=1))
    unknown = (bounds(day, day)[0] for day in (DAY - timedelta(days=1), DAY))
    enter(cluster, *(record(start, 1, gpus=None, node_list="gone") for start in unknown))
    cores, gpus = shown()["charts"]
    assert [values for _day, values in gpus.rows()][7:11] == [["0"], ["unknown"], ["≥ 5"], ["3"]]
    assert (gpus.data()["incomplete"], cores.data()["incomplete"]) == ([8, 9], [])


def test_the_largest_user_of_gpus_is_charted_and_the_others_add_up(use, shown):
    for number in range(1, 7):
        use(number + 1, partition=f"p{number}")
    use(1, gpus=9, partition="gpu")
    cores, gpus = shown(by="partition")["charts"]
    assert [series.label.split()[0] for series in cores.series] == ["gpu", "p6", "p5", "p4", "p3", "Others"]
    assert dict(cores.rows())["March 10, 2020"] == ["1", "7", "6", "5", "4", "5", "28"]
    assert dict(gpus.rows())["March 10, 2020"] == ["9", "0", "0", "0", "0", "0", "9"]


@pytest.mark.parametrize(
    ("sort", "order"),
    [("", "cab"), ("cores", "bac"), ("-gpus", "bca"), ("name", "abc"), ("-name", "cba"), ("user__password", "cab")],
)
def test_the_table_sorts_across_its_pages(use, shown, monkeypatch, sort, order):
    monkeypatch.setattr("allocations.views.usage.PAGE_SIZE", 2)
    for partition, cores, gpus in [("c", 3, 2), ("a", 2, 1), ("B", 1, 3)]:
        use(cores, gpus, partition=partition)
        use(cores, gpus, partition=partition, day=DAY + timedelta(days=1))
    rows = [row for page in (1, 2) for row in shown(by="partition", sort=sort, page=page)["rows"]]
    assert "".join(row.name[0].lower() for row in rows) == order


def test_a_search_narrows_the_charts_the_table_and_the_csv_to_what_one_may_see(use, people, as_user):
    use(1)
    use(2, user=people.teammate)
    query = MARCH | {"q": "TEAMM"}
    admin = as_user(people.admin)
    page = admin.get("/usage/", query).context
    assert ([row.figures[0] for row in page["rows"]], len(page["charts"][0].series)) == (["2"], 1)
    assert b"(student)" not in admin.get("/usage/", query | {"csv": 1}).getvalue()
    assert "teammate" not in as_user(people.student).get("/usage/", query).text


def test_without_use_there_is_no_chart_and_no_script_for_one(cluster, people, as_user):
    page = as_user(people.admin).get("/usage/", MARCH).text
    assert "Nothing was used" in page
    assert "chart.js" not in page


@pytest.mark.parametrize("language", ["pt-br", "ru", "ja"])
def test_the_usual_dates_are_written_as_a_date_field_needs_them(people, as_user, language):
    page = as_user(people.student).get("/usage/", headers={"Accept-Language": language}).text
    assert f'name="end" value="{site_today().isoformat()}"' in page
