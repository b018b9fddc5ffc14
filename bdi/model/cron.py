"""The times that a goal's `schedule` and `zone` name."""

from __future__ import annotations

import math
from datetime import UTC, datetime, tzinfo

from bdi.model.errors import did_you_mean

_FIELDS = "minute, hour, day of the month, month and day of the week"


def require_cron(line: str) -> None:
    """Raise ValueError unless the text is a cron line of five fields that names some time."""
    from cronsim import CronSimError

    if len(line.split()) != 5:
        raise ValueError(f'a schedule has five fields, as in "0 7 * * mon-fri": {_FIELDS}')
    try:
        if next_time(line, UTC, 0) == math.inf:
            raise ValueError("this schedule names no time that ever comes")
    except CronSimError as error:
        raise ValueError(f"{str(error).lower()} in this schedule; its fields are {_FIELDS}") from None


def zone_named(name: str) -> tzinfo:
    """Return the time zone with a name such as `Europe/Paris`, or raise ValueError."""
    from zoneinfo import ZoneInfo, available_timezones

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        advice = did_you_mean(name, available_timezones()) or '; write one such as "Europe/Paris" or "UTC"'
        raise ValueError(f'there is no time zone "{name}"{advice}') from None


def next_time(line: str, zone: tzinfo, after: float) -> float:
    """Return the first Unix time later than `after` that the cron line names in the zone, or infinity."""
    from cronsim import CronSim

    # When the clocks go back, the first candidate can be in the hour that has passed already.
    times = (moment.timestamp() for moment in CronSim(line, datetime.fromtimestamp(math.floor(after), zone)))
    return next((time for time in times if time > after), math.inf)
