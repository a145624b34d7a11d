"""What a scan finds, and what the generated reader yields."""

import tfdebug


def read_all(source, **options):
    module = {}
    exec(str(tfdebug.code(source, **options)), module)
    return module["make_dataset"]()


def found(report):
    return {finding.code: finding.rows.tolist() for finding in report.findings}
