"""An Analysis as a message, and back, without loss."""

from dataclasses import replace
from itertools import chain

from morava.mammo.findings import Analysis, Finding
from morava_api.v1 import mammogram_pb2


def analysis_to_message(analysis: Analysis) -> mammogram_pb2.Analysis:
    message = mammogram_pb2.Analysis(**vars(replace(analysis, findings=())))
    for finding in analysis.findings:
        message.findings.add(**vars(replace(finding, outline=()))).outline.extend(chain(*finding.outline))
    return message


def analysis_from_message(message: mammogram_pb2.Analysis) -> Analysis:
    findings = tuple(
        Finding(
            *(finding.x, finding.y, finding.width, finding.height, finding.score),
            malignancy=finding.malignancy if finding.HasField("malignancy") else None,
            reliability=finding.reliability,
            size_mm=finding.size_mm if finding.HasField("size_mm") else None,
            estimates=dict(sorted(finding.estimates.items())),
            outline=tuple(zip(finding.outline[::2], finding.outline[1::2], strict=True)),
        )
        for finding in message.findings
    )
    return Analysis(
        findings,
        message.model,
        message.model_digest,
        message.threshold,
        message.spacing_known,
        message.tissue,
        tuple(message.warnings),
        dict(sorted(message.operating_points.items())),
    )
