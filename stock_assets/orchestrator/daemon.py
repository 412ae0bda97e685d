"""Dagster's daemon, as `up` starts it."""

from dagster._daemon import cli, controller

if __name__ == "__main__":
    # Each reload of so many assets takes a second. The daemon also reloads whenever the code server changes.
    controller.RELOAD_WORKSPACE_INTERVAL = 3600
    cli.main()
