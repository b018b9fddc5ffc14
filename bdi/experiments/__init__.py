"""Sweeps of agents, parameters and seeds, from a spec file to tables, plots and a report."""

from bdi.experiments.design import Experiment, load_experiment
from bdi.experiments.results import Estimate, Finding, Results
from bdi.experiments.sweep import run_experiment

__all__ = ["Estimate", "Experiment", "Finding", "Results", "load_experiment", "run_experiment"]
