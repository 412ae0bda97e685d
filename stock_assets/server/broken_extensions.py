"""A code location that fails to load while an extension is broken, so that the UI's Deployment page says so.

The home's own location loads without that extension.
"""

import dagster as dg

from stock_assets.config.home import Home
from stock_assets.orchestrator import compat
from stock_assets.orchestrator.build import extension_faults
from stock_assets.orchestrator.opening import open_home


@dg.definitions
def definitions() -> dg.Definitions:
    with open_home(Home.locate()) as opened:
        faults = extension_faults(opened)
        if faults:
            raise compat.PlainFailure("\n".join(faults))
    return dg.Definitions()
