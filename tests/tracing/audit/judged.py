"""The findings of some properties alone, without trying fixes, which keeps a test of many pipelines quick."""

import linecache

from tfdebug.findings import Property
from tfdebug.tracing.audit.judging import judgements, outcomes, worst_first
from tfdebug.tracing.budget import Budget
from tfdebug.tracing.capture.running import probed, run_whole
from tfdebug.tracing.script.recording import recording


def judged(builder, family, elements=40, whole=True):
    """The findings, and the verdict on the family's property. Without `whole`, only the probes run."""
    with recording() as record:
        attempts = probed(builder, record, Budget(elements))
        for tried in attempts if whole else ():
            run_whole(tried, record, Budget(elements))
        assert [tried.error for tried in attempts if tried.error] == []
        every = list(outcomes(attempts, [check for check in family.CHECKS if whole or not check.needs_epochs]))
    verdict = dict(zip(Property, judgements(every), strict=True))[family.CHECKS[0].property]
    return [found.finding for found in worst_first(every)], verdict


def line_of(finding):
    return linecache.getline(finding.file, finding.line)
