from heldout.jobs.registry import HANDLERS, Handler
from heldout.reports.requests import report_build
from heldout.results.models import Report

HANDLERS[Report] = Handler(run=report_build)
