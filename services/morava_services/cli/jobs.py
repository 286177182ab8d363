"""`morava jobs`."""

import json
from typing import Annotated

import typer

from morava_services.cli.remote import DEFAULT_GATEWAY, Gateway, call_gateway
from morava_services.cli.terminal import AsJson, group, plain, show

app = group("See the gateway's waiting and failed jobs, and replay the failed.")


@app.command("list")
def list_jobs(
    failed: Annotated[bool, typer.Option("--failed", help="Leave out those that are still waiting.")] = False,
    limit: Annotated[int, typer.Option(min=1, max=10_000)] = 100,
    server: Gateway = DEFAULT_GATEWAY,
    as_json: AsJson = False,
) -> None:
    """List the jobs that are waiting or have failed, oldest first."""
    from morava_services.gateway.statuses import STATUS_CODES, STATUS_NAMES

    for job in call_gateway(server, "ListJobs", status=STATUS_CODES["failed"] if failed else None, limit=limit).jobs:
        record = {
            "id": job.id,
            "status": STATUS_NAMES[job.status],
            "reason": job.reason,
            "studies": list(job.study_ids),
        }
        print(json.dumps(record) if as_json else plain(f"{job.id}  {record['status']}  {job.reason}"))


@app.command()
def replay(
    job_ids: Annotated[list[str] | None, typer.Argument(metavar="[JOB]...")] = None,
    every: Annotated[bool, typer.Option("--all", help="Every failed job.")] = False,
    server: Gateway = DEFAULT_GATEWAY,
    as_json: AsJson = False,
) -> None:
    """Run failed jobs again. Their studies get a new version of their report."""
    if not job_ids and not every:
        raise typer.BadParameter("name the jobs, or give --all")
    show({"replayed": call_gateway(server, "ReplayJobs", job_ids=job_ids, all_failed=every).replayed}, as_json)
