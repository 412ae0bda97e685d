"""Loaded by every process under a rig. The exchange's clock follows a file, and everything is looked at more often."""

import os
import platform
from datetime import datetime, timedelta
from pathlib import Path

from stock_assets.market import clock
from stock_assets.orchestrator import heartbeat, pace


class Shifted(datetime):
    @classmethod
    def now(cls, tz=None):
        return datetime.now(tz) + timedelta(seconds=float(Path(os.environ["RIG_CLOCK"]).read_text()))


clock.datetime = Shifted
pace.SENSOR_SECONDS, pace.WATCH_SECONDS, pace.ALERT_SECONDS, heartbeat.BEAT_SECONDS = 10, 2, 5, 2
pace.ABSENT_SECONDS = 6
if "RIG_MACHINE" in os.environ:
    platform.node = lambda: os.environ["RIG_MACHINE"]
