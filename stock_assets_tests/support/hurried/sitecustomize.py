"""Loaded by every process under a rig. The exchange's clock follows a file, and everything is looked at more often."""

import os
import platform
from datetime import datetime, timedelta
from pathlib import Path

from stock_assets.config import intervals
from stock_assets.market import clock
from stock_assets.pipeline.workers import heartbeat


class Shifted(datetime):
    @classmethod
    def now(cls, tz=None):
        return datetime.now(tz) + timedelta(seconds=float(Path(os.environ["RIG_CLOCK"]).read_text()))


clock.datetime = Shifted
intervals.SENSOR_SECONDS = 10
intervals.WATCH_SECONDS = 2
intervals.ALERT_SECONDS = 5
heartbeat.BEAT_SECONDS = 2
intervals.ABSENT_SECONDS = 6
intervals.RETRY_OVERDUE_SECONDS = 20
if "RIG_MACHINE" in os.environ:
    platform.node = lambda: os.environ["RIG_MACHINE"]
