from stock_assets.cli import main

main()
