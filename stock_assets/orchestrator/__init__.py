"""The orchestrator: hands each agent what it reads, and wires the steps into Dagster."""
