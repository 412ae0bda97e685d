"""The formats of TDX's files."""

from pathlib import Path

from stock_assets.collector.files.format import FileFormat, ImportOptions, NotUnderstood, Reading
from stock_assets.collector.sources.tdx import bars, day_files, former_names, gbbq, statements
from stock_assets.text.messages import Message


def _read_dat(path: Path, options: ImportOptions) -> list[Reading]:
    if path.name.lower().startswith("gpcw"):
        return [Reading("finance", "tdx.gpcw", statements.reports_in(path.read_bytes(), options.today))]
    if path.name.lower().startswith("profile"):
        return [Reading("name_changes", "tdx.profile", former_names.names_in(path.read_bytes(), options.today))]
    raise NotUnderstood(Message("of TDX's .dat files, only profile.dat and statements like gpcw20251231.dat are read"))


_DAT_LAYOUTS = {("finance", "tdx.gpcw"): statements.LAYOUT, ("name_changes", "tdx.profile"): former_names.LAYOUT}
FORMATS = (bars.FORMAT, day_files.FORMAT, gbbq.FORMAT, FileFormat((".dat",), _read_dat, _DAT_LAYOUTS))
