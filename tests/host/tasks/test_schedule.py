from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from catagent.errors import HostError
from catagent.tasks.schedule import next_time

BERLIN = ZoneInfo("Europe/Berlin")


def times(crontab, start, count=3):
    """When it fires from `start` on."""
    time, fired, found = int(datetime.fromisoformat(start).timestamp() * 1000), 0, []
    for _ in range(count):
        time = fired = next_time(crontab, time, fired, BERLIN)
        found.append(f"{datetime.fromtimestamp(time / 1000, BERLIN):%m-%d %H:%M:%S%z}"[:-2])
    return found


@pytest.mark.parametrize(
    ("crontab", "start", "expected"),
    [
        (" 15\t7 * * MON-fri ", "2027-01-01T08:00+01", ["01-04 07:15:00+01", "01-05 07:15:00+01"]),
        ("*/20 * * * * *", "2027-01-01T08:00:30+01", ["01-01 08:00:40+01", "01-01 08:01:00+01"]),
        ("* 9-17 once * *", "2027-01-01T10:30+01", ["01-01 10:31:00+01", "01-02 09:00:00+01"]),
        ("* * * * once", "2027-01-01T10:30+01", ["01-01 10:31:00+01", "01-04 00:00:00+01"]),
        ("0 * * ONCE *", "2027-01-30T10:30+01", ["01-30 11:00:00+01", "02-01 00:00:00+01"]),
        # The clocks skip 02:30 in March, and pass it twice in October.
        ("30 2 * * *", "2027-03-27T12:00+01", ["03-28 03:00:00+02", "03-29 02:30:00+02"]),
        ("30 2 * * *", "2027-10-30T12:00+02", ["10-31 02:30:00+02", "11-01 02:30:00+01"]),
        ("30 2 * * *", "2027-10-31T02:10+01", ["11-01 02:30:00+01", "11-02 02:30:00+01"]),
        (
            "30 * * * *",
            "2027-10-31T02:00+02",
            ["10-31 02:30:00+02", "10-31 02:30:00+01", "10-31 03:30:00+01"],
        ),
        (
            "* once * * *",
            "2027-10-31T02:10+02",
            ["10-31 02:11:00+02", "10-31 02:00:00+01", "10-31 03:00:00+01"],
        ),
    ],
)
def test_when_a_task_fires(crontab, start, expected):
    assert times(crontab, start, len(expected)) == expected


@pytest.mark.parametrize(
    ("crontab", "cause"),
    [
        ("61 * * * *", "minute"),
        ("* 24 * * *", "hour"),
        ("* * 30 2 *", "day-of-month"),
        ("* * * 13 *", "month"),
        ("* * * * 8", "day-of-week"),
        ("*/0 * * * *", "minute"),
        ("* * *", "five fields"),
        ("once once * * *", "one field"),
    ],
)
def test_a_bad_expression_names_its_field(crontab, cause):
    with pytest.raises(HostError, match=cause):
        times(crontab, "2027-01-01")
