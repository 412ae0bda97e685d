"""TDX (TongDaXin): the files of its program, and the site from which they can be downloaded."""

from stock_assets.collector.sources.tdx.formats import FORMATS
from stock_assets.collector.sources.tdx.site import Tdx as SOURCE

__all__ = ["FORMATS", "SOURCE"]
