"""A seeded hunt for false certificates, judged by the exact checker: `workbench campaign`."""

from workbench.experiments.campaign.cases import Case, draw
from workbench.experiments.campaign.judge import Finding, judge, run

__all__ = ["Case", "Finding", "draw", "judge", "run"]
