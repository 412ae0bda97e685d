site_name: stock-assets
theme:
  # The site then loads nothing from elsewhere.
  font: false
  features: [navigation.sections, content.code.copy]
plugins:
  - search:
      separator: '[\s\u200b\-]+'
markdown_extensions:
  - tables
  - pymdownx.superfences
  - toc:
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}
validation:
  omitted_files: warn
  anchors: warn
strict: true
nav:
  - index.md
  - first-hour.md
  - Guides:
      - guides/fill-a-home.md
      - guides/evening-review.md
      - guides/test-an-idea.md
      - guides/tomorrows-orders.md
      - guides/mend-a-bad-day.md
      - guides/your-own-asset.md
      - guides/run-unattended.md
  - Coming from:
      - coming-from/joinquant.md
      - coming-from/tushare.md
      - coming-from/qlib.md
      - coming-from/tdx.md
  - 中文:
      - zh/index.md
      - zh/first-hour.md
      - zh/guides/fill-a-home.md
      - zh/guides/evening-review.md
      - zh/guides/test-an-idea.md
      - zh/guides/tomorrows-orders.md
      - zh/guides/mend-a-bad-day.md
      - zh/guides/your-own-asset.md
      - zh/guides/run-unattended.md
      - zh/coming-from/joinquant.md
      - zh/coming-from/tushare.md
      - zh/coming-from/qlib.md
      - zh/coming-from/tdx.md
  - Reference:
      - reference/workbench.md
      - reference/command-line.md
      - reference/commands.md
      - reference/python.md
      - reference/dagster.md
      - reference/assistant.md
      - reference/research.md
      - reference/backtests.md
      - reference/scripts.md
      - reference/orders.md
      - reference/accounts.md
      - reference/formulas.md
      - reference/pasted-formulas.md
      - reference/signals.md
      - reference/sources.md
      - reference/importing.md
      - reference/cleaning.md
      - reference/market.md
      - reference/corrections.md
      - reference/data-dictionary.md
      - reference/configuration.md
      - reference/operations.md
      - reference/platforms.md
      - reference/team.md
      - reference/extensions.md
      - reference/architecture.md
      - reference/performance.md
      - reference/glossary.md
