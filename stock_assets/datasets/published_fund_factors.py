from stock_assets.datasets.vendor_factors import vendor_factors

DATASET = vendor_factors(
    "published_fund_factors",
    "Vendors' factors of funds",
    "fund",
    "Vendors' adjustment factors of funds. `fund_adj_factor` draws on them.",
)
