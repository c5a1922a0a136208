"""The public names for writing a service of your own. docs/services.md shows how."""

from turnstream.insight.marks import Marks
from turnstream.log.service import Count, Fold, Moment, Outcome, Service, ServiceDefinition, Spec
from turnstream.settings import Settings

__all__ = [
    "Count",
    "Fold",
    "Marks",
    "Moment",
    "Outcome",
    "Service",
    "ServiceDefinition",
    "Settings",
    "Spec",
]
