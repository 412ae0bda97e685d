load_from:
  - python_module:
      module_name: stock_assets.definitions
      location_name: stock_assets
