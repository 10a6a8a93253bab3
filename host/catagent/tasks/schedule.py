"""Calculates when a cron expression is next due, in local time."""

from datetime import UTC, datetime, timedelta, tzinfo

from catagent.errors import HostError, invalid

_UNITS = ("second", "minute", "hour", "day", "month", "week")


def next_time(crontab: str, after: int, fired: int = 0, zone: tzinfo | None = None) -> int:
    """Times are Unix milliseconds. `fired` is when the task last ran, which a `once` field needs."""
    from cronsim import CronSim, CronSimError

    fields = crontab.lower().split()
    if len(fields) not in (5, 6):
        raise invalid(
            "The schedule (crontab) needs five fields: minute, hour, day, month and weekday, "
            "as in 15 7 * * 1-5.",
            field="crontab",
        )
    if fields.count("once") > 1:
        raise invalid('The schedule (crontab) may have "once" in only one field.', field="crontab")
    zone = zone or local_zone()
    start = datetime.fromtimestamp(after // 1000, UTC)
    if "once" in fields and fired:
        unit = _UNITS[fields.index("once") - len(fields)]
        start = max(
            start, _start_of_next(unit, datetime.fromtimestamp(fired // 1000, zone)) - timedelta(seconds=1)
        )
    try:
        times = CronSim(" ".join(fields).replace("once", "*"), start.astimezone(zone))
        # When daylight saving ends, a time in the repeated hour may already be past.
        return int(next(time for time in times if time.timestamp() > start.timestamp()).timestamp()) * 1000
    except CronSimError as error:
        raise invalid(f'The schedule (crontab) "{crontab}" is invalid: {error}.', field="crontab") from error
    except StopIteration:
        raise invalid(
            f'The schedule (crontab) "{crontab}" names a day that never comes.', field="crontab"
        ) from None


def local_zone() -> tzinfo:
    """Read each time, since a laptop can change time zones while its browser stays open."""
    import tzlocal

    try:
        return tzlocal.reload_localzone()
    except (LookupError, ValueError, OSError) as error:
        raise HostError("setup_error", f"The system's time zone cannot be read: {error}") from error


def _start_of_next(unit: str, moment: datetime) -> datetime:
    """The start of the next unit, in UTC. Weeks start on Monday."""
    if unit in ("second", "minute", "hour"):
        length = timedelta(**{f"{unit}s": 1})
        return (
            moment.astimezone(UTC) - timedelta(minutes=moment.minute, seconds=moment.second) % length + length
        )
    day = moment.replace(hour=0, minute=0, second=0, fold=0)
    if unit == "month":
        return (day.replace(day=1) + timedelta(32)).replace(day=1).astimezone(UTC)
    return (day + timedelta(1 if unit == "day" else 7 - day.weekday())).astimezone(UTC)
