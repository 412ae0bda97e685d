from stock_assets.datasets.vendor_factors import vendor_factors

DATASET = vendor_factors(
    "published_factors",
    "Vendors' adjustment factors",
    "stock",
    "Vendors' adjustment factors of stocks. They adjust nothing here: `factor_differences` checks ours against them.",
)
